cmake_minimum_required(VERSION 3.18)
project(daybook VERSION 0.2.0 LANGUAGES C)

option(DAYBOOK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DAYBOOK_TESTS "Build the unit tests and test drivers (needs cmocka)" OFF)
option(DAYBOOK_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Otherwise CMake pads the search path for libraries with an empty entry: the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Without fused multiply-add, every processor places a position in the same region.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Werror -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
if(DAYBOOK_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(DAYBOOK_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_definitions(DAYBOOK_ASSERTIONS)
endif()
if(DAYBOOK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(GNUInstallDirs)
find_package(MPI REQUIRED COMPONENTS C)
find_package(BZip2 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_search_module(HDF5 REQUIRED IMPORTED_TARGET hdf5-serial hdf5)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  libcjson zlib minizip libisal libdeflate libxxhash inih liblz4 liblzma libzstd lzo2 snappy libmaxminddb
  libcurl libcrypto libmariadb libpq rdkafka libmicrohttpd libpcre2-8 yaml-0.1 libpsl expat)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
find_library(CSV_LIBRARY csv REQUIRED)
include(cmake/duckdb.cmake)
# The last place where the program looks for DuckDB. It names nothing of the machine that built it.
add_compile_definitions(DAYBOOK_DUCKDB="${CMAKE_INSTALL_PREFIX}/lib/daybook/libduckdb.so")

configure_file(src/base/version.h.in generated/base/version.h @ONLY)

add_library(libraries INTERFACE)
target_include_directories(libraries INTERFACE src ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(libraries INTERFACE
  MPI::MPI_C PkgConfig::HDF5 PkgConfig::LIBS BZip2::BZip2 ${CSV_LIBRARY} Threads::Threads m
  ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "src/cli/|src/json/scan_line\\.c$")
add_library(core STATIC ${sources})
target_link_libraries(core PUBLIC libraries)
# A square root that may set errno, or a division that may trap, keeps its loop from being
# vectorised. Neither option changes a result.
set_source_files_properties(src/geo/datum.c PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# embed(NAME ROOT PATTERN...) compiles files into the program, as the list NAME.
function(embed name root)
  list(TRANSFORM ARGN PREPEND ${root}/)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${root} ${ARGN})
  list(TRANSFORM files PREPEND ${root}/ OUTPUT_VARIABLE paths)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${paths} cmake/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUT=${name}.c -DNAME=${name} -DROOT=${root} "-DFILES=${files}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/embed.cmake)
  target_sources(core PRIVATE ${name}.c)
endfunction()
embed(built_in_jobs ${CMAKE_CURRENT_SOURCE_DIR} jobs/*/*.sql)
embed(preset_files ${CMAKE_CURRENT_SOURCE_DIR}/presets *.ini)
embed(report_files ${CMAKE_CURRENT_SOURCE_DIR}/src/report/page *.html *.css *.js)

# embed_installed(NAME PACKAGE PATH) does so for a file of a Debian package. DAYBOOK_NAME moves it.
function(embed_installed name package path)
  string(TOUPPER DAYBOOK_${name} option)
  get_filename_component(usual ${path} NAME)
  set(${option} ${path} CACHE FILEPATH "The ${usual} of ${package}")
  if(NOT EXISTS ${${option}})
    message(FATAL_ERROR "There is no ${${option}}. Install Debian's ${package}, or give its "
                        "${usual} with -D${option}=FILE.")
  endif()
  get_filename_component(folder ${${option}} DIRECTORY)
  get_filename_component(file ${${option}} NAME)
  embed(${name} ${folder} ${file})
  # Its licence goes with the program.
  string(REGEX REPLACE "^libjs-" "" project ${package})
  install(FILES /usr/share/doc/${package}/copyright RENAME copyright.${project}
    DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
endfunction()
embed_installed(chart_js libjs-chart.js /usr/share/javascript/chart.js/chart.min.js)
embed_installed(uap_regexes uap-core /usr/share/uap-core/regexes.yaml)
embed_installed(country_names tzdata /usr/share/zoneinfo/iso3166.tab)

# The scanner is compiled once for each set of vector primitives, and picked at run time.
function(add_scanner name)
  string(TOUPPER ${name} upper)
  add_library(scan_${name} OBJECT src/json/scan_line.c)
  target_link_libraries(scan_${name} PRIVATE libraries)
  target_compile_definitions(scan_${name} PRIVATE VECTOR_${upper} SCAN_LINE=scan_line_${name})
  target_compile_options(scan_${name} PRIVATE ${ARGN})
  target_sources(core PRIVATE $<TARGET_OBJECTS:scan_${name}>)
endfunction()
add_scanner(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_scanner(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
  add_scanner(avx512 -mavx512bw -mavx512vl -mavx512vbmi2 -mbmi -mbmi2 -mpopcnt)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_scanner(neon)
endif()

file(GLOB commands CONFIGURE_DEPENDS src/cli/*.c)
add_executable(daybook ${commands})
target_link_libraries(daybook PRIVATE core PkgConfig::EDIT)
include(packaging/package.cmake)

# DuckDB with nothing of daybook's, to test and time `query` against.
add_executable(stock_duckdb EXCLUDE_FROM_ALL tests/drivers/stock_duckdb.c)
target_link_libraries(stock_duckdb PRIVATE ${duckdb_built})
set_target_properties(stock_duckdb PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests INSTALL_RPATH $ORIGIN)

if(DAYBOOK_TESTS)
  set_target_properties(stock_duckdb PROPERTIES EXCLUDE_FROM_ALL OFF)
  # tests/unit/test_*.c are cmocka suites; tests/drivers/*.c expose one part to the Python tests.
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB programs CONFIGURE_DEPENDS tests/unit/test_*.c tests/drivers/*.c)
  list(FILTER programs EXCLUDE REGEX "/stock_duckdb\\.c$")
  foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE core PkgConfig::CMOCKA)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  endforeach()
  # Preloaded into daybook, to make its calls fail.
  add_library(faults MODULE tests/faults/allocations.c tests/faults/fault.c tests/faults/files.c)
  target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY tests)
endif()

if(DAYBOOK_TESTS OR DAYBOOK_FUZZ)
  # Without libFuzzer, a target only replays the files that it is given.
  add_library(fuzzing STATIC tests/fuzz/support.c)
  target_link_libraries(fuzzing PUBLIC core)
  if(DAYBOOK_FUZZ)
    target_link_options(fuzzing INTERFACE -fsanitize=fuzzer)
  else()
    target_sources(fuzzing PRIVATE tests/fuzz/replay.c)
  endif()
  file(GLOB targets CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
  foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE fuzzing)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  endforeach()
endif()

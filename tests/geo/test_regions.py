"""Regions from boundaries and addresses, and how the sources work together."""

import csv
import gzip
import ipaddress
import json
import random
import subprocess

import numpy
import pytest
import reference_geo
from harness import PROGRAM, shared
from region_tools import (
    DAY,
    NOWHERE,
    area_csv,
    box,
    built_regions,
    collection,
    feature,
    load,
    load_error,
    locate,
    log_of,
    mmdb,
    run_day,
    villages_placed_right,
    write_beside,
    xdb,
)

SQUARE = feature("pcd", [box(30, 110, 31, 111)])


def star(rng, centre, radius, corners):
    angles = numpy.sort(rng.uniform(0, 2 * numpy.pi, corners))
    reach = rng.uniform(0.5, 1, corners) * radius
    return numpy.round(centre + (reach * [numpy.cos(angles), numpy.sin(angles)]).T, 6)


def ring_area(ring):
    x, y = (ring - ring[0]).T
    return abs(x @ numpy.roll(y, 1) - y @ numpy.roll(x, 1))


def ray_test(rings, x, y):
    """Which points are inside, and which are too near an edge to tell."""
    inside, near = numpy.zeros((2, len(x)), bool)
    for ring in rings:
        for (ax, ay), (dx, dy) in zip(ring, numpy.roll(ring, -1, 0) - ring):
            side = (x - ax) * dy - (y - ay) * dx
            inside ^= ((ay > y) != (ay + dy > y)) & (side * dy > 0)
            along = numpy.clip(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy or 1), 0, 1)
            near |= numpy.hypot(x - ax - along * dx, y - ay - along * dy) < 2e-6
    return inside, near


@pytest.mark.parametrize("size", [0.002, 0.3, 8])
def test_boundaries_equal_a_ray_test(daybook, size):
    rng = numpy.random.default_rng(2)
    features, polygons = [], []
    for number in range(6):
        parts = []
        for centre in rng.uniform(-size, size, (1 + number % 2, 2)) + (-60, -20):
            rings = [star(rng, centre, size, 120), star(rng, centre, size / 3, 20)]
            parts.append([ring.tolist() for ring in rings])
            polygons.append((ring_area(rings[0]), str(number), rings))
        features.append(feature(("p", "c", str(number)), *parts))
    load(daybook, "boundaries", collection(features))

    corners = numpy.vstack([ring for _, _, rings in polygons for ring in rings])
    level_with_corners = corners + rng.uniform(-size, size, corners.shape) * (0.02, 0)
    anywhere = rng.uniform(-2 * size, 2 * size, (8000, 2)) + (-60, -20)
    x, y = numpy.vstack([anywhere, level_with_corners]).T
    expected, unsure = numpy.full(len(x), None), numpy.zeros(len(x), bool)
    for _, name, rings in sorted(polygons, reverse=True):
        inside, near = ray_test(rings, x, y)
        expected[inside] = name
        unsure |= near
    got = numpy.array([region[2] for region in locate(daybook, zip(y.tolist(), x.tolist()))])
    assert unsure.mean() < 0.1 and len(set(expected)) == 7
    assert got[~unsure].tolist() == expected[~unsure].tolist()


def test_shared_edges_overlaps_and_the_ends_of_the_earth(daybook):
    features = [
        feature(("p", "c", "twin b"), [box(10, 10, 11, 11)]),
        feature(("p", "c", "twin a"), [box(10, 10, 11, 11)]),
        feature(("p", "c", "east"), [box(10, 11, 11, 12)]),
        feature(("p", "c", ""), [box(-90, -180, 90, 180)]),
    ]
    positions = [(10.5, 10.5), (10.5, 11), (10.5, 10.999999), (90, 180), (-90, -180)]
    for order in (features, features[::-1]):
        load(daybook, "boundaries", collection(order))
        districts = [region[2:] for region in locate(daybook, positions)]
        assert districts == [(n, "boundary") for n in ("twin a", "east", "twin a", None, None)]


@pytest.mark.parametrize("datum", ["gcj02", "bd09"])
def test_the_datum_of_boundaries_is_fixed_at_load(daybook, datum):
    load(daybook, "boundaries", collection([SQUARE]), settings={"geo.boundaries_datum": datum})
    along = numpy.linspace(110.01, 110.99, 50).tolist()
    for lat, region in ((30.00002, ("p", "c", "d", "boundary")), (29.99998, NOWHERE)):
        positions = [reference_geo.to_wgs84(lat, lng, datum) for lng in along]
        assert locate(daybook, positions) == [region] * len(along)


def test_forms_of_geojson_give_the_same_content(daybook):
    features = [SQUARE, feature(('"}]\\', "市", "区"), [box(1, 1, 2, 2)])]
    assert load(daybook, "boundaries", collection(features))["features"] == 2
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}}
    with_others = collection([*features, point, {"type": "Feature", "geometry": None}])
    assert load(daybook, "boundaries", with_others)["left_out"] == {"no_polygon": 2}
    geometries = {"type": "GeometryCollection", "geometries": [SQUARE["geometry"]]}
    for content in (
        "\ufeff" + collection(features, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        gzip.compress(collection(features).encode()),
        json.dumps({"notes": [{"a": 1}], "features": features, "bbox": [0, 0, 1, 1]}),
        json.dumps(features),
        "\n".join(map(json.dumps, features)),
        collection(features).replace('"province"', '"PROV"').replace("[110, 30]", "[110, 30, 5]"),
        collection([SQUARE | {"geometry": geometries}, features[1]]),
        collection(features).replace("[111, 30]", '[1.11e2\t,30.0 , 5, null, ["[1,2]", [3, 4]]]'),
        collection([SQUARE | {"bbox": [1, 2, 3, 4], "id": [[7], [8, "9"]]}, features[1]]),
    ):
        assert not load(daybook, "boundaries", content)["changed"]


@pytest.mark.parametrize(
    "content, message",
    [
        (
            collection([SQUARE, SQUARE | {"properties": {"name": "x", "adcode": 1}}]),
            'feature 2: it has no property "province" (it has name, adcode)',
        ),
        (collection([SQUARE | {"properties": None}]), "(it has none)"),
        (collection([feature(("p", "c", 7), [box(1, 1, 2, 2)])]), '"district" is not text'),
        (collection([feature("pcd", [box(110, 30, 111, 31)])]), "swapped"),
        (collection([feature("pcd", [box(4e6, 1e7, 5e6, 2e7)])]), "EPSG:4326"),
        (collection([feature("pcd", box(1, 1, 2, 2))]), "do not have the form"),
        (collection([SQUARE])[:-20], "ends before its brackets are closed"),
        (collection([SQUARE], indent=1).replace('"c",', '"c"'), "line 9: it is not valid JSON"),
        (collection([SQUARE, SQUARE]).replace("}}, {", "}} {"), "not valid JSON"),
        (collection([]), "has no polygon"),
        ('{"type": "Topology"}', "neither a FeatureCollection nor a Feature"),
        ("province,city\n", "not GeoJSON"),
        (collection([feature("pcd", [box(-17, 179, -16, -179)])]), "cross the date line"),
        (collection([SQUARE]).replace("[111, 30]", "[111]"), "do not have the form"),
        (collection([SQUARE]).replace("[111, 30]", '[111, "30"]'), "do not have the form"),
        (collection([SQUARE]).replace("[111, 30]", "[[111, 30]]"), "do not have the form"),
        (collection([SQUARE]).replace("[111, 30]", "[111,\n30],\n[1, +2]"), "line 3: it is not"),
        (collection([SQUARE]).replace('"geometry"', '"a": [1, 2], [3, 4], "geometry"'), "valid"),
        (collection([SQUARE]).replace("[111, 30]", "\0\0[111, 30]"), "not valid JSON"),
    ],
    ids=range(19),
)
def test_bad_boundaries_are_explained(daybook, content, message):
    assert message in load_error(daybook, "boundaries", content)


@pytest.mark.slow
def test_real_boundaries(daybook):
    path = shared("geo/districts.geojson.gz")
    daybook.run("load", "boundaries", path, settings={"geo.boundaries_datum": "gcj02"})
    assert villages_placed_right(daybook, shared("geo/villages.csv")) >= 0.995


def by_ip(province, city):
    return province, city, None, "ip"


@pytest.mark.parametrize(
    "version, layout", [(2, "{}|0|{}|{}|isp"), (3, "{}|{}|{}|isp"), (3, "{}|{}|{}|isp|CN")]
)
def test_xdb_layouts(daybook, version, layout):
    ranges = {
        "0.0.0.0/8": ("0", "0", "内网IP"),
        "1.2.0.0/15": ("中国", "河南省", "郑州市"),
        "1.4.0.0/24": ("中国", "湖北省", "0"),
        "8.8.8.0/24": ("美国", "0", "0"),
        "255.255.255.255/32": ("x", "last", "one"),
    }
    load(daybook, "ip", xdb([(net, layout.format(*n)) for net, n in ranges.items()], version))
    zhengzhou = ["1.2.0.0", "1.3.255.255", " 1.2.3.4 ", "::ffff:1.2.3.4", "2002:102:304::1"]
    zhengzhou += ["1.2.3.4:443", "1.2.3.4, 8.8.8.8", "1.2.3.4:80,::1", "[::ffff:1.2.3.4]:443"]
    zhengzhou += ["::ffff:1.2.3.4:443", "[2002:102:304::1]", 'for="[2002:102:304::1%e]:1";by=a']
    nowhere = ["0.0.0.0", "1.1.255.255", "1.4.1.0", "8.8.8.8", "255.255.255.254", "2001:db8::1"]
    nowhere += ["", "1.2.3", "1.2.3.4.5", "1.2.3.256", "1.2.3.4x", "unknown", ":" * 99]
    assert locate(daybook, [*zhengzhou, "1.4.0.0", "255.255.255.255", *nowhere]) == [
        *[by_ip("河南省", "郑州市")] * len(zhengzhou),
        by_ip("湖北省", None),
        by_ip("last", "one"),
        *[NOWHERE] * len(nowhere),
    ]


def test_random_ranges_of_both_families_side_by_side(daybook):
    rng = random.Random(3)
    addresses, expected = [], []
    for kind, bits in ((ipaddress.IPv4Network, 32), (ipaddress.IPv6Network, 128)):
        networks = [kind((5 << bits - 3, 3))]
        for _ in range(400):
            at = rng.randrange(len(networks))
            if networks[at].prefixlen < bits:
                networks += networks.pop(at).subnets()
        cities = {network: rng.choice("abc ") for network in sorted(networks)}
        ranges = [(net, f"x|p|{city}|isp") for net, city in cities.items() if city != " "]
        load(daybook, "ip", xdb(ranges))
        for network, city in cities.items():
            addresses += [str(network[0]), str(network[-1])]
            expected += [NOWHERE if city == " " else by_ip("p", city)] * 2
    assert locate(daybook, addresses) == expected


def test_both_families_spell_a_place_alike(daybook):
    load(daybook, "ip", xdb([("1.0.0.0/8", "中国|广西|南宁|isp")]))
    load(daybook, "ip", xdb([("2400::/16", "中国|广西壮族自治区|南宁市|isp")]))
    assert locate(daybook, ["2400::1", "1.1.1.1"]) == [by_ip("广西", "南宁")] * 2


def city_record(country, province, city):
    def names(pair):
        return {"names": dict(zip(("en", "zh-CN"), pair))}

    levels = {"subdivisions": [names(province)], "city": names(city)}
    return {"country": {"iso_code": country}} | levels


NETWORKS = {
    "1.2.3.0/24": city_record("CN", ("Jilin", "吉林"), ("Changchun", "长春")),
    "1.2.4.0/24": city_record("GB", ("England", "英格兰"), ("London", "伦敦")),
    "1.2.5.0/24": {"country": {"iso_code": "SG"}, "subdivisions": []},
}


@pytest.mark.parametrize("ip_version", [4, 6])
def test_mmdb(daybook, ip_version):
    v6 = {"2001:db8::/32": city_record("CN", ["Henan"], [])} if ip_version == 6 else {}
    result = load(daybook, "ip", gzip.compress(mmdb(NETWORKS | v6, ip_version)))
    assert (result["ipv4_ranges"], result["ipv6_ranges"]) == (3, len(v6))
    assert locate(daybook, ["1.2.3.255", "1.2.4.0", "1.2.5.0", "2001:db8::1"]) == [
        by_ip("吉林", "长春"),
        by_ip("England", "London"),
        NOWHERE,
        by_ip("Henan", None) if v6 else NOWHERE,
    ]


SMALL_XDB = xdb([("1.0.0.0/8", "x|p|c|isp"), ("2.0.0.0/8", "x|q|c|isp")])


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "neither an ip2region xdb nor"),
        (SMALL_XDB[:-1], "cut short"),
        (SMALL_XDB[:-4] + b"\xff" * 4, "points outside"),
        (SMALL_XDB.replace(b"x|q", b"x|\xff"), "not UTF-8"),
        (xdb([("2.0.0.0/8", "x|p|c|i"), ("1.0.0.0/8", "x|p|c|i")]), "out of order"),
        (mmdb(NETWORKS, 4)[:-30], "neither an ip2region xdb nor"),
        (b"\0\0\1\0\0\1" * 2 + mmdb(NETWORKS, 4)[12:], "not a tree"),
        (mmdb({"1.0.0.0/8": {"network": {"name": "x"}}}, 4), "no country, province or city"),
    ],
    ids=range(8),
)
def test_bad_ip_databases_are_explained(daybook, content, message):
    assert message in load_error(daybook, "ip", content)


def test_damaged_ip_databases_never_crash(daybook):
    rng = random.Random(4)
    refused = 0
    for sound in (SMALL_XDB, mmdb(NETWORKS, 4)):
        places = [at for at in range(len(sound)) if at < 20 or len(sound) - at < 600 and sound[at]]
        for _ in range(25):
            damaged = bytearray(sound)
            damaged[rng.choice(places)] = rng.randrange(256)
            path = write_beside(daybook, "damaged", bytes(damaged))
            result = subprocess.run([PROGRAM, "-w", daybook.warehouse, "load", "ip", path],
                                    capture_output=True)
            assert result.returncode in (0, 1), result.stderr
            refused += result.returncode
    assert 0 < refused < 50
    assert len(locate(daybook, ["1.2.3.4", "2.0.0.1"])) == 2


def test_real_ip_databases(daybook):
    daybook.run("load", "ip", shared("geo/ip2region.xdb"))
    daybook.run("load", "ip", shared("geo/sample_v3_ipv6.xdb"))
    with open(shared("geo/ip_truth.csv"), encoding="utf-8") as file:
        truth = {row["ip"]: row["region"].split("|") for row in csv.DictReader(file)}
    expected = [
        NOWHERE if province == "0" else by_ip(province, None if city == "0" else city)
        for _, _, province, city, _ in truth.values()
    ]
    assert locate(daybook, truth) == expected
    assert locate(daybook, ["2001:db8:1::9", "2001:db8:3::"]) == [by_ip("河南省", "郑州市"), NOWHERE]

    daybook.run("load", "areas", shared("geo/t_md_areas.sql"))
    cities = {(row["prov"], row["city"]) for row in daybook.rows("dim.area_geo")}
    in_china = [ip for ip, region in truth.items() if region[0] == "中国" and region[3] != "0"]
    unmatched = {region[:2] for region in locate(daybook, in_china)} - cities
    without_points = {"东莞市", "中山市", "济源"}
    assert {city for province, city in unmatched if province != "台湾省"} == without_points

    daybook.run("load", "ip", shared("geo/sample_v3_ipv4.xdb"))
    assert locate(daybook, ["1.0.1.0", "8.8.8.8"]) == [by_ip("福建省", "福州市"), NOWHERE]
    for name in ("GeoIP2-City-Test.mmdb", "GeoLite2-City-Test.mmdb"):
        daybook.run("load", "ip", shared(f"geo/{name}"))
        regions = locate(daybook, ["175.16.199.0", "81.2.69.160", "2001:250::1"])
        assert regions == [by_ip("吉林省", "长春市"), by_ip("England", "London"), NOWHERE]


OFFICIAL = [
    ("北京市", "市辖区", "东城区"),
    ("重庆市", "市辖区", "渝中区"),
    ("重庆市", "县", "城口县"),
    ("广西壮族自治区", "南宁市", "青秀区"),
    ("吉林省", "吉林市", "昌邑区"),
    ("吉林省", "延边朝鲜族自治州", "延吉市"),
    ("河南省", "省直辖县级行政区划", "济源市"),
    ("西藏自治区", "山南地区", "乃东县"),
    ("上海", "上海", "黄浦"),
    ("Virginia", "Richmond", "Fan"),
]
SPELLINGS = {
    "北京|北京市": ("北京市", "市辖区", None),
    "北京|0": ("北京市", None, None),
    "重庆|重庆": ("重庆市", "市辖区", None),
    "重庆|城口": ("重庆市", "县", "城口县"),
    "广西|南宁": ("广西壮族自治区", "南宁市", None),
    "吉林|吉林": ("吉林省", "吉林市", None),
    "吉林省|延边": ("吉林省", "延边朝鲜族自治州", None),
    "吉林省|长春": ("吉林省", "长春", None),
    "河南省|济源": ("河南省", "省直辖县级行政区划", "济源市"),
    "西藏|山南市": ("西藏自治区", "山南地区", None),
    "上海市|上海市": ("上海", "上海", None),
    "Virgin|Rich": ("Virgin", "Rich", None),
}


@pytest.mark.parametrize("teacher", ["areas", "boundaries"])
def test_addresses_take_the_spelling_of_positions(daybook, teacher):
    numbered = list(enumerate(OFFICIAL, 1))
    if teacher == "areas":
        load(daybook, teacher, area_csv((*names, n, n) for n, names in numbered))
    else:
        features = [feature(names, [box(n, n, n + 1, n + 1)]) for n, names in numbered]
        load(daybook, teacher, collection(features))
    load(daybook, "ip", xdb([(f"{n}.0.0.0/8", f"x|{to}|isp") for n, to in enumerate(SPELLINGS)]))
    regions = locate(daybook, [f"{n}.0.0.1" for n in range(len(SPELLINGS))])
    assert [region[:3] for region in regions] == list(SPELLINGS.values())


def load_every_source(daybook):
    load(daybook, "areas", area_csv([("北京市", "市辖区", "东城区", 30.99, 110.99)]))
    features = [feature(("北京", "北京市", "东城"), [box(30, 110, 31, 111)])]
    load(daybook, "boundaries", collection(features))
    load(daybook, "ip", xdb([("1.0.0.0/8", "中国|北京|北京市|isp")]))


EVENTS = [(30.99, 110.99, "1.1.1.1"), (31.01, 111, "1.1.1.1"), (50, 50, "1.1.1.1")]
EVENTS += [(0, 0, "1.1.1.1"), (None, None, "1.1.1.1"), (50, 50, "2.2.2.2"), (None, None, None)]
REGIONS = [("北京市", "市辖区", "东城区", "boundary"), ("北京市", "市辖区", "东城区", "area")]
REGIONS += [by_ip("北京市", "市辖区")] * 3 + [NOWHERE] * 2


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_run_takes_the_first_source_that_answers(daybook, ranks):
    load_every_source(daybook)
    run_day(daybook, EVENTS, ranks=ranks)
    assert built_regions(daybook) == REGIONS


def test_a_day_keeps_its_reference_data_unless_named(daybook):
    load_every_source(daybook)
    daybook.run("load", "app", write_beside(daybook, "a.log", log_of(EVENTS[:5])), "--dt", DAY)
    daybook.run("run", "--dt", DAY)
    load(daybook, "ip", xdb([("1.0.0.0/8", "x|new|0|isp")]))
    daybook.run("load", "app", write_beside(daybook, "a.log", log_of(EVENTS)), "--dt", DAY)
    daybook.run("run")
    assert built_regions(daybook) == REGIONS
    daybook.run("run", "--dt", DAY)
    assert built_regions(daybook)[2] == by_ip("new", None)


@pytest.mark.parametrize("table", ["boundaries", "ipv4"])
def test_stored_damage_fails_the_run_and_loading_again_repairs_it(daybook, table):
    load_every_source(daybook)
    (path,) = (daybook.warehouse / "dim" / table).glob("*.bin")
    path.write_bytes(path.read_bytes().replace("北".encode(), "南".encode()))
    assert f'{path.name}" is damaged' in run_day(daybook, EVENTS, ranks=2, status=1).stderr
    load_every_source(daybook)
    run_day(daybook, EVENTS)
    assert built_regions(daybook) == REGIONS

-- Each device that was started on the day, as of its last start.
--
-- columns:
--   mid_id        text  the device
--   user_id       text
--   version_name  text
--   source        text
--   os            text
--   area          text
--   model         text
--   brand         text
--   login_count   int   its starts
-- key: mid_id
-- split: dwd.start_log.mid_id
SELECT mid_id, user_id, version_name, source, os, area, model, brand, login_count
FROM (
    -- Beside one max(), plain columns come from the row that has it.
    SELECT mid_id, user_id, version_name, source, os, area, model, brand, count(*) AS login_count,
           max(sort_key(line_time, user_id, version_code, version_name, lang, source, os, area,
                        model, brand))
    FROM dwd.start_log
    WHERE dt = :dt AND mid_id IS NOT NULL
    GROUP BY mid_id
)

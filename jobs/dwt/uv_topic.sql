-- Each device so far, as of its last start.
--
-- columns:
--   mid_id            text  the device
--   user_id           text
--   version_name      text
--   source            text
--   os                text
--   area              text
--   model             text
--   brand             text
--   login_date_first  date  its first active day
--   login_date_last   date  its last
--   login_day_count   int   its starts on this day
--   login_count       int   its active days
-- key: mid_id
-- split: dws.uv_detail_daycount.mid_id, dwt.uv_topic.mid_id
SELECT today.mid_id, today.user_id, today.version_name, today.source, today.os, today.area,
       today.model, today.brand,
       coalesce(old.login_date_first, :dt) AS login_date_first, :dt AS login_date_last,
       today.login_count AS login_day_count, coalesce(old.login_count, 0) + 1 AS login_count
FROM dws.uv_detail_daycount AS today
LEFT JOIN dwt.uv_topic AS old ON old.dt = :previous_dt AND old.mid_id = today.mid_id
WHERE today.dt = :dt
UNION ALL
SELECT mid_id, user_id, version_name, source, os, area, model, brand,
       login_date_first, login_date_last, 0, login_count
FROM dwt.uv_topic AS old
WHERE dt = :previous_dt AND NOT EXISTS (
    SELECT 1 FROM dws.uv_detail_daycount AS today WHERE today.dt = :dt AND today.mid_id = old.mid_id)

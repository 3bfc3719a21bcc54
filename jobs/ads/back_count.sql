-- Devices that are back this week, after none of last week.
--
-- columns:
--   wk_dt       text  the week, as MONDAY_SUNDAY
--   back_count  int
-- split: dwt.uv_topic.mid_id, dws.uv_detail_daycount.mid_id
SELECT count(*) AS devices
FROM dwt.uv_topic AS device
WHERE dt = :dt
  AND login_date_last >= date(:dt, '-6 days', 'weekday 1')
  AND login_date_first < date(:dt, '-6 days', 'weekday 1')
  AND NOT EXISTS (
      SELECT 1 FROM dws.uv_detail_daycount AS active
      WHERE active.mid_id = device.mid_id
        AND active.dt BETWEEN date(:dt, '-13 days', 'weekday 1') AND date(:dt, '-7 days', 'weekday 0'));

SELECT date(:dt, '-6 days', 'weekday 1') || '_' || date(:dt, 'weekday 0') AS wk_dt,
       sum(devices) AS back_count
FROM parts

-- Devices that were active in this week and in each of the two before.
--
-- columns:
--   wk_dt             text  the three weeks, as MONDAY_SUNDAY
--   continuity_count  int
-- split: dwt.uv_topic.mid_id, dws.uv_detail_daycount.mid_id
SELECT count(*) AS devices
FROM dwt.uv_topic AS device
WHERE dt = :dt
  AND login_date_last >= date(:dt, '-6 days', 'weekday 1')
  AND EXISTS (
      SELECT 1 FROM dws.uv_detail_daycount AS active
      WHERE active.mid_id = device.mid_id
        AND active.dt BETWEEN date(:dt, '-13 days', 'weekday 1') AND date(:dt, '-7 days', 'weekday 0'))
  AND EXISTS (
      SELECT 1 FROM dws.uv_detail_daycount AS active
      WHERE active.mid_id = device.mid_id
        AND active.dt BETWEEN date(:dt, '-20 days', 'weekday 1') AND date(:dt, '-14 days', 'weekday 0'));

SELECT date(:dt, '-20 days', 'weekday 1') || '_' || date(:dt, 'weekday 0') AS wk_dt,
       sum(devices) AS continuity_count
FROM parts

-- The share of the day's active devices that are new.
--
-- columns:
--   uv_m_count   int      active devices
--   new_m_count  int      new ones
--   new_m_ratio  decimal  percent
SELECT day_count AS uv_m_count, new_mid_count AS new_m_count,
       percent(new_mid_count, day_count) AS new_m_ratio
FROM ads.uv_count AS active, ads.new_mid_count AS new
WHERE active.dt = :dt AND new.dt = :dt

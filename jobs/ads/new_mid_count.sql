-- Devices that were first active on the day.
--
-- columns:
--   new_mid_count  int
SELECT count(*) AS new_mid_count FROM dwt.uv_topic WHERE dt = :dt AND login_date_first = :dt

-- Each activity in the day's copy.
--
-- columns:
--   ods.activity_info.*
-- key: id
SELECT * FROM ods.activity_info WHERE dt = :dt

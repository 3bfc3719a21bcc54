-- Each coupon in the day's copy.
--
-- columns:
--   ods.coupon_info.*
-- key: id
SELECT * FROM ods.coupon_info WHERE dt = :dt

-- The day's funnel from the home page to a payment.
--
-- The steps are counted independently, so a ratio may pass 100.
--
-- columns:
--   home_count                      int      devices with the page home, or a loading event
--   good_detail_count               int      devices with the page good_detail, or a newsdetail event
--   home2good_detail_convert_ratio  decimal  percent
--   cart_count                      int      users who added to a cart
--   good_detail2cart_convert_ratio  decimal  percent
--   order_count                     int      users who ordered
--   cart2order_convert_ratio        decimal  percent
--   payment_count                   int      users who paid
--   order2payment_convert_ratio     decimal  percent
-- split: dwd.page_log.mid_id, dwd.loading_log.mid_id, dwd.newsdetail_log.mid_id,
--   dws.user_action_daycount.user_id
WITH home AS (
    SELECT mid_id FROM dwd.page_log WHERE dt = :dt AND page_id = 'home'
    UNION SELECT mid_id FROM dwd.loading_log WHERE dt = :dt
), detail AS (
    SELECT mid_id FROM dwd.page_log WHERE dt = :dt AND page_id = 'good_detail'
    UNION SELECT mid_id FROM dwd.newsdetail_log WHERE dt = :dt
)
SELECT (SELECT count(mid_id) FROM home) AS homes,
       (SELECT count(mid_id) FROM detail) AS details,
       count(*) FILTER (WHERE cart_count > 0) AS carts,
       count(*) FILTER (WHERE order_count > 0) AS orders,
       count(*) FILTER (WHERE payment_count > 0) AS payments
FROM dws.user_action_daycount
WHERE dt = :dt AND user_id IS NOT NULL;

SELECT sum(homes) AS home_count,
       sum(details) AS good_detail_count,
       percent(sum(details), sum(homes)) AS home2good_detail_convert_ratio,
       sum(carts) AS cart_count,
       percent(sum(carts), sum(details)) AS good_detail2cart_convert_ratio,
       sum(orders) AS order_count,
       percent(sum(orders), sum(carts)) AS cart2order_convert_ratio,
       sum(payments) AS payment_count,
       percent(sum(payments), sum(orders)) AS order2payment_convert_ratio
FROM parts

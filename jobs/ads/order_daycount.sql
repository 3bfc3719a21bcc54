-- The day's orders.
--
-- columns:
--   order_count   int
--   order_amount  money
--   order_users   int    users who placed any
-- source: business
SELECT coalesce(sum(order_count), 0) AS order_count, coalesce(sum(order_amount), 0) AS order_amount,
       count(user_id) AS order_users
FROM dws.user_action_daycount AS users
WHERE dt = :dt AND users.order_count > 0

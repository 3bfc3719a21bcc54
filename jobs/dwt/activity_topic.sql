-- Each activity's figures for the day, and its totals so far.
--
-- columns:
--   activity_id         text
--   ods.activity_info.activity_name
--   ods.activity_info.activity_type
--   ods.activity_info.start_time
--   ods.activity_info.end_time
--   ods.activity_info.create_time
--   display_day_count   int    on this day
--   order_day_count     int
--   order_day_amount    money
--   payment_day_count   int
--   payment_day_amount  money
--   display_count       int    so far
--   order_count         int
--   order_amount        money
--   payment_count       int
--   payment_amount      money
-- key: activity_id
WITH steps AS (
    SELECT activity_id, activity_name, activity_type, start_time, end_time, create_time,
           display_count, order_count, order_amount, payment_count, payment_amount, dt
    FROM dwt.activity_topic WHERE dt = :previous_dt
    UNION ALL
    SELECT * FROM dws.activity_info_daycount WHERE dt BETWEEN :since AND :dt
)
-- Beside one max(), plain columns come from the row that has it.
SELECT activity_id, activity_name, activity_type, start_time, end_time, create_time,
       max(max(dt), :dt) AS dt,
       sum(display_count * (dt = :dt)) AS display_day_count,
       sum(order_count * (dt = :dt)) AS order_day_count,
       sum(order_amount * (dt = :dt)) AS order_day_amount,
       sum(payment_count * (dt = :dt)) AS payment_day_count,
       sum(payment_amount * (dt = :dt)) AS payment_day_amount,
       sum(display_count) AS display_count,
       sum(order_count) AS order_count, sum(order_amount) AS order_amount,
       sum(payment_count) AS payment_count, sum(payment_amount) AS payment_amount
FROM steps
GROUP BY activity_id

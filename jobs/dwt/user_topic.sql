-- Each user's totals so far, and over the last 30 days.
--
-- columns:
--   user_id                  text   NULL gathers what has none
--   login_date_first         date   the first day with a start of the app
--   login_date_last          date   the last
--   login_count              int    days with a start
--   login_last_30d_count     int    of the 30 that end with this one
--   order_date_first         date
--   order_date_last          date
--   order_count              int
--   order_amount             money
--   order_last_30d_count     int
--   order_last_30d_amount    money
--   payment_date_first       date
--   payment_date_last        date
--   payment_count            int
--   payment_amount           money
--   payment_last_30d_count   int
--   payment_last_30d_amount  money
-- key: user_id
-- split: dws.user_action_daycount.user_id, dwt.user_topic.user_id
WITH days AS (
    -- How often a day counts towards the totals, and towards the 30 days, which one day now leaves.
    SELECT *, dt AS day, 1 AS total, dt > date(:dt, '-30 days') AS recent
    FROM dws.user_action_daycount WHERE dt BETWEEN :since AND :dt
    UNION ALL
    SELECT *, NULL, 0, -1
    FROM dws.user_action_daycount WHERE dt = date(:dt, '-30 days') AND dt < :since
), steps AS (
    SELECT * FROM dwt.user_topic WHERE dt = :previous_dt
    UNION ALL
    SELECT user_id,
           iif(login_count, day, NULL), iif(login_count, day, NULL),
           total * (login_count > 0), recent * (login_count > 0),
           iif(order_count, day, NULL), iif(order_count, day, NULL),
           total * order_count, total * order_amount, recent * order_count, recent * order_amount,
           iif(payment_count, day, NULL), iif(payment_count, day, NULL),
           total * payment_count, total * payment_amount, recent * payment_count, recent * payment_amount,
           dt
    FROM days
)
SELECT user_id,
       min(login_date_first) AS login_date_first, max(login_date_last) AS login_date_last,
       sum(login_count) AS login_count, sum(login_last_30d_count) AS login_last_30d_count,
       min(order_date_first) AS order_date_first, max(order_date_last) AS order_date_last,
       sum(order_count) AS order_count, sum(order_amount) AS order_amount,
       sum(order_last_30d_count) AS order_last_30d_count,
       sum(order_last_30d_amount) AS order_last_30d_amount,
       min(payment_date_first) AS payment_date_first, max(payment_date_last) AS payment_date_last,
       sum(payment_count) AS payment_count, sum(payment_amount) AS payment_amount,
       sum(payment_last_30d_count) AS payment_last_30d_count,
       sum(payment_last_30d_amount) AS payment_last_30d_amount
FROM steps
GROUP BY user_id

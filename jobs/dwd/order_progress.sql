-- What the status log, payments and activities have said so far of each order id.
--
-- dwd.fact_order_info takes its status and milestones from here. An order need not be known yet.
--
-- columns:
--   order_id            text
--   order_status        text  of its latest log row
--   status_time         time  that row's time
--   status_log_id       text  and its id, which breaks a tie
--   activity_id         text  of its activity_order row with the lowest id
--   activity_order_id   text  that id
--   payment_time        time  the earliest payment, or log row with status 1002
--   cancel_time         time  the earliest with 1003
--   finish_time         time  1004
--   refund_time         time  1005
--   refund_finish_time  time  1006
-- key: order_id
-- split: dwd.order_progress.order_id, ods.order_status_log.order_id, ods.payment_info.order_id,
--   ods.activity_order.order_id
WITH log AS (
    SELECT order_id, recode(order_status, setting('business.code.order_status')) AS status,
           operate_time AS time, id
    FROM ods.order_status_log
    WHERE dt = :dt
), known AS (
    SELECT order_id, order_status, status_time, status_log_id, activity_id, activity_order_id,
           payment_time, cancel_time, finish_time, refund_time, refund_finish_time
    FROM dwd.order_progress WHERE dt = :previous_dt
    UNION ALL
    SELECT order_id, status, time, id, NULL, NULL,
           iif(status = '1002', time, NULL), iif(status = '1003', time, NULL),
           iif(status = '1004', time, NULL), iif(status = '1005', time, NULL),
           iif(status = '1006', time, NULL)
    FROM log
    UNION ALL
    SELECT order_id, NULL, NULL, NULL, NULL, NULL, payment_time, NULL, NULL, NULL, NULL
    FROM ods.payment_info WHERE dt = :dt
    UNION ALL
    SELECT order_id, NULL, NULL, NULL, activity_id, id, NULL, NULL, NULL, NULL, NULL
    FROM ods.activity_order WHERE dt = :dt
)
SELECT order_id,
       arg_max(order_status, sort_key(status_time, length(status_log_id), status_log_id)) AS order_status,
       max(status_time) AS status_time,
       arg_max(status_log_id, sort_key(status_time, length(status_log_id), status_log_id)) AS status_log_id,
       arg_min(activity_id, sort_key(length(activity_order_id), activity_order_id)) AS activity_id,
       arg_min(activity_order_id, sort_key(length(activity_order_id), activity_order_id)) AS activity_order_id,
       min(payment_time) AS payment_time, min(cancel_time) AS cancel_time,
       min(finish_time) AS finish_time, min(refund_time) AS refund_time,
       min(refund_finish_time) AS refund_finish_time
FROM known
WHERE order_id IS NOT NULL
GROUP BY order_id

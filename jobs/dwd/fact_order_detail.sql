-- Each line of the day's orders, with its shares of the order's amounts.
--
-- columns:
--   ods.order_detail.*
--   user_id                  text   the order's
--   province_id              text   the order's
--   original_amount_d        money  order_price times sku_num
--   final_amount_d           money  its share of final_total_amount, by original_amount_d
--   feight_fee_d             money  its share of feight_fee
--   benefit_reduce_amount_d  money  its share of benefit_reduce_amount
-- bucket: order_id
-- split: ods.order_detail.order_id, dwd.fact_order_info.id
-- history: yes
WITH old_orders AS (
    -- A line that comes late shares the order with those that came before it.
    SELECT id, date(create_time) AS day FROM dwd.fact_order_info AS o
    WHERE dt = :dt AND create_time < :since
      AND EXISTS (SELECT 1 FROM ods.order_detail AS d WHERE d.dt = :dt AND d.order_id = o.id)
), lines AS (
    SELECT * FROM ods.order_detail WHERE dt = :dt
    UNION ALL
    SELECT * FROM ods.order_detail
    WHERE dt >= (SELECT min(day) FROM old_orders) AND dt < :dt
      AND order_id IN (SELECT id FROM old_orders)
), shared AS (
    SELECT line.*, o.user_id, o.province_id, o.id IS NULL AS is_orphan, o.create_time AS placed,
           order_price * sku_num AS original_amount_d,
           share(o.final_total_amount, order_price * sku_num, line.id) OVER same_order AS final_share,
           share(o.feight_fee, order_price * sku_num, line.id) OVER same_order AS feight_fee_d,
           share(o.benefit_reduce_amount, order_price * sku_num, line.id) OVER same_order
               AS benefit_reduce_amount_d
    FROM lines AS line
    LEFT JOIN dwd.fact_order_info AS o ON o.dt = :dt AND o.id = line.order_id
    WINDOW same_order AS (PARTITION BY line.order_id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
)
SELECT id, order_id, sku_id, sku_name, order_price, sku_num, source_type, source_id, create_time,
       user_id, province_id, original_amount_d,
       iif(is_orphan, original_amount_d, final_share) AS final_amount_d,
       feight_fee_d, benefit_reduce_amount_d,
       max(:since, min(:dt, substr(coalesce(placed, create_time, :dt), 1, 10))) AS dt
FROM shared
WHERE shared.dt = :dt

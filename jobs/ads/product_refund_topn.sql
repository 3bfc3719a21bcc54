-- The SKUs with the most refunds for each paid order, over the last 30 days.
--
-- columns:
--   rank          int      from 1; a tie goes to the lower id
--   sku_id        text
--   refund_ratio  decimal  percent
-- key: rank
SELECT row_number() OVER (ORDER BY exactly DESC, length(sku_id), sku_id) AS rank, sku_id, refund_ratio
FROM (
    SELECT sku_id, percent(refund_last_30d_count, payment_last_30d_count) AS refund_ratio,
           fraction(refund_last_30d_count, payment_last_30d_count) AS exactly
    FROM dwt.sku_topic
    WHERE dt = :dt AND sku_id IS NOT NULL AND refund_last_30d_count > 0 AND payment_last_30d_count > 0
    ORDER BY exactly DESC, length(sku_id), sku_id
    LIMIT setting('report.top_n')
)

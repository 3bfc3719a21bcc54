-- Gross merchandise value: the day's orders, whatever became of them, and its payments.
--
-- columns:
--   gmv_count    int    orders placed
--   gmv_amount   money  their final_total_amount
--   gmv_payment  money  payments made
SELECT order_count AS gmv_count, order_amount AS gmv_amount, payment_amount AS gmv_payment
FROM ads.order_daycount AS orders, ads.payment_daycount AS payments
WHERE orders.dt = :dt AND payments.dt = :dt

-- The day's reviews.
--
-- columns:
--   ods.comment_info.*
-- key: id
-- split: ods.comment_info.id
-- history: yes
SELECT id, user_id, sku_id, spu_id, order_id,
       recode(appraise, setting('business.code.appraise')) AS appraise,
       create_time, max(:since, substr(create_time, 1, 10)) AS dt
FROM ods.comment_info AS review
WHERE review.dt = :dt

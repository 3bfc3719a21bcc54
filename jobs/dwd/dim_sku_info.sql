-- Each SKU in the day's copy, with its SPU, brand and categories.
--
-- columns:
--   ods.sku_info.*
--   spu_name        text  NULL, like the rest, if the shop has no such row
--   tm_name         text  the brand
--   category3_name  text  the narrowest category
--   category2_id    text  its parent
--   category2_name  text
--   category1_id    text  the widest category
--   category1_name  text
-- key: id
-- split: ods.sku_info.id
SELECT sku.*, spu.spu_name, brand.tm_name,
       c3.name AS category3_name,
       c3.category2_id, c2.name AS category2_name,
       c2.category1_id, c1.name AS category1_name
FROM ods.sku_info AS sku
LEFT JOIN ods.spu_info AS spu ON spu.dt = :dt AND spu.id = sku.spu_id
LEFT JOIN ods.base_trademark AS brand ON brand.dt = :dt AND brand.tm_id = sku.tm_id
LEFT JOIN ods.base_category3 AS c3 ON c3.dt = :dt AND c3.id = sku.category3_id
LEFT JOIN ods.base_category2 AS c2 ON c2.dt = :dt AND c2.id = c3.category2_id
LEFT JOIN ods.base_category1 AS c1 ON c1.dt = :dt AND c1.id = c2.category1_id
WHERE sku.dt = :dt

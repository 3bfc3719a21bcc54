-- The size of the catalogue.
--
-- columns:
--   sku_num  int
--   spu_num  int
SELECT count(*) AS sku_num, count(DISTINCT spu_id) AS spu_num FROM dwd.dim_sku_info WHERE dt = :dt

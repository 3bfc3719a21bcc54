-- The shop's codes and their names.
--
-- columns:
--   ods.base_dic.*
-- key: dic_code
SELECT * FROM ods.base_dic WHERE dt = :dt

-- Each rule of an activity, with the activity.
--
-- An activity has several rules, so joining facts to this table would multiply them.
--
-- columns:
--   ods.activity_rule.*
--   ods.activity_info.activity_name
--   ods.activity_info.activity_type
--   ods.activity_info.start_time
--   ods.activity_info.end_time
-- key: id
SELECT rule.*, activity.activity_name, activity.activity_type, activity.start_time, activity.end_time
FROM ods.activity_rule AS rule
LEFT JOIN ods.activity_info AS activity ON activity.dt = :dt AND activity.id = rule.activity_id
WHERE rule.dt = :dt

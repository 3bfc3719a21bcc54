-- Every version of every user so far, masked: the zipper table.
--
-- columns:
--   ods.user_info.*
--   start_date  date  the version's first day
--   end_date    date  its last; 9999-12-31 while it stands
-- key: id, start_date
-- split: ods.user_info.id, dwd.dim_user_info_his.id
WITH masked AS NOT MATERIALIZED (
    SELECT id, mask_name(name) AS name, birthday, gender, mask_email(email) AS email,
           mask_phone(phone_num) AS phone_num, user_level, user_status, create_time, operate_time
    FROM ods.user_info
    WHERE dt = :dt
), opened AS NOT MATERIALIZED (
    SELECT * FROM masked AS new
    WHERE :dt = :first_dt OR NOT EXISTS (
        SELECT 1 FROM dwd.dim_user_info_his AS old
        WHERE old.dt = :previous_dt AND old.id = new.id AND old.end_date = '9999-12-31'
          AND sort_key(1, old.name, old.birthday, old.gender, old.email, old.phone_num,
                       old.user_level, old.user_status, old.create_time)
            = sort_key(1, new.name, new.birthday, new.gender, new.email, new.phone_num,
                       new.user_level, new.user_status, new.create_time))
)
SELECT *, :dt AS start_date, '9999-12-31' AS end_date FROM opened
UNION ALL
SELECT id, name, birthday, gender, email, phone_num, user_level, user_status, create_time,
       operate_time, start_date,
       iif(end_date = '9999-12-31' AND id IN (SELECT id FROM opened), :previous_dt, end_date)
FROM dwd.dim_user_info_his
WHERE dt = :previous_dt

-- Every date from 2000 to 2099.
--
-- `daybook load table dim.calendar FILE` overrides the last two columns.
--
-- columns:
--   date_id     date
--   year        int
--   quarter     int
--   month       int
--   day         int   of the month
--   week_id     int   the ISO week
--   week_day    int   Monday is 1
--   is_workday  int   1 from Monday to Friday
--   holiday_id  text
-- key: date_id
-- dated: no
-- source: mall, business
WITH RECURSIVE dates(date_id, week_day) AS (
    SELECT '2000-01-01', 6
    UNION ALL
    SELECT date(date_id, '+1 day'), week_day % 7 + 1 FROM dates WHERE date_id < '2099-12-31'
)
SELECT dates.date_id,
       substr(dates.date_id, 1, 4) + 0 AS year,
       (substr(dates.date_id, 6, 2) + 2) / 3 AS quarter,
       substr(dates.date_id, 6, 2) + 0 AS month,
       substr(dates.date_id, 9, 2) + 0 AS day,
       -- A week is numbered by its Thursday.
       (strftime('%j', julianday(dates.date_id) + 4 - week_day) + 6) / 7 AS week_id,
       week_day,
       coalesce(calendar.is_workday, week_day <= 5) AS is_workday,
       calendar.holiday_id
FROM dates
LEFT JOIN dim.calendar AS calendar ON calendar.date_id = dates.date_id

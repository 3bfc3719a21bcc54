-- Each guid's totals so far, before temporary ids are joined to accounts.
--
-- columns:
--   guid        int
--   person      int   the guid, or what dws.guid_alias links it to
--   first_day   date
--   last_day    date
--   days        text  its active days
--   sessions    int
--   events      int
--   page_views  int
--   duration    int   in milliseconds
-- key: guid
-- split: dws.user_day.guid, dwt.guid_total.guid, dws.guid_alias.tmp_id
SELECT guid, coalesce(user_id, guid) AS person, first_day, last_day, days, sessions, events, page_views, duration
FROM (
    SELECT guid, min(first_day) AS first_day, max(last_day) AS last_day, group_concat(days) AS days,
           sum(sessions) AS sessions, sum(events) AS events, sum(page_views) AS page_views, sum(duration) AS duration
    FROM (SELECT guid, first_day, last_day, days, sessions, events, page_views, duration
          FROM dwt.guid_total WHERE dt = :previous_dt
          UNION ALL
          SELECT guid, :dt, :dt, unixepoch(:dt) / 86400, sessions, events, page_views, duration
          FROM dws.user_day WHERE dt = :dt)
    GROUP BY guid)
LEFT JOIN dws.guid_alias ON dt = :dt AND tmp_id = guid

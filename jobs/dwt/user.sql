-- Each person so far. A visitor who has since signed in counts as that account.
--
-- columns:
--   guid         int   the person
--   first_day    date
--   last_day     date
--   active_days  int
--   sessions     int
--   events       int
--   page_views   int
--   duration     int   in milliseconds
-- key: guid
-- split: dwt.guid_total.person
SELECT guid, first_day, last_day,
       iif(ids = 1, length(days) - length(replace(days, ',', '')) + 1,
           (SELECT count(DISTINCT value) FROM json_each('[' || days || ']'))) AS active_days,
       sessions, events, page_views, duration
FROM (SELECT person AS guid, count(*) AS ids, min(first_day) AS first_day, max(last_day) AS last_day,
             group_concat(days) AS days, sum(sessions) AS sessions, sum(events) AS events,
             sum(page_views) AS page_views, sum(duration) AS duration
      FROM dwt.guid_total WHERE dt = :dt GROUP BY person)

-- Each person's day in the app. A session counts for the person behind its last event.
--
-- columns:
--   guid        int  the person
--   sessions    int
--   events      int
--   page_views  int
--   duration    int  of the sessions, in milliseconds
--   first_time  int  when the first began, in milliseconds since 1970
--   last_time   int  when the last ended
-- key: guid
-- split: dws.session.guid
SELECT guid, count(*) AS sessions, sum(events) AS events, sum(page_views) AS page_views,
       sum(duration) AS duration, min(start_time) AS first_time, max(end_time) AS last_time
FROM dws.session
WHERE dt = :dt
GROUP BY guid

-- The day's traffic, in all and by each dimension of its sessions.
--
-- columns:
--   dimension      text     all, hour, province, city, channel, os or appversion
--   value          text     NULL if unknown, and for all
--   page_views     int
--   people         int
--   new_people     int
--   sessions       int
--   mean_duration  int      in milliseconds
--   bounce_rate    decimal  percent of sessions with one event
-- key: dimension, value
-- split: dws.session.guid, dwt.user.guid
WITH visits AS MATERIALIZED (
    SELECT s.guid, s.page_views, s.duration, s.events = 1 AS bounced, iif(first_day = :dt, s.guid, NULL) AS new_guid,
           printf('%02d', local_hour(start_time)) AS hour, province,
           coalesce(province || ' ' || city, city) AS city, releasechannel, osname, appversion
    FROM dws.session AS s JOIN dwt.user AS u ON u.dt = :dt AND u.guid = s.guid
    WHERE s.dt = :dt
), dimensions(dimension) AS (
    VALUES ('all'), ('hour'), ('province'), ('city'), ('channel'), ('os'), ('appversion')
)
SELECT dimension,
       CASE dimension WHEN 'hour' THEN hour WHEN 'province' THEN province WHEN 'city' THEN city
            WHEN 'channel' THEN releasechannel WHEN 'os' THEN osname WHEN 'appversion' THEN appversion END AS value,
       sum(page_views) AS page_views, count(DISTINCT guid) AS people, count(DISTINCT new_guid) AS new_people,
       count(*) AS sessions, sum(duration) AS duration, sum(bounced) AS bounced
FROM dimensions, visits
GROUP BY 1, 2;

SELECT dimension, value, sum(page_views) AS page_views, sum(people) AS people, sum(new_people) AS new_people,
       sum(sessions) AS sessions, divide(sum(duration), sum(sessions)) AS mean_duration,
       percent(sum(bounced), sum(sessions)) AS bounce_rate
FROM parts
GROUP BY dimension, value

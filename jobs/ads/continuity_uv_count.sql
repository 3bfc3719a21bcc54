-- Devices that were active on three days in a row within the last seven.
--
-- columns:
--   wk_dt             text  the seven days, as FIRST_LAST
--   continuity_count  int
-- split: dws.uv_detail_daycount.mid_id
WITH weeks AS (
    -- Bit N is set if the device was active N days ago.
    SELECT sum(1 << (unixepoch(:dt) - unixepoch(dt)) / 86400) AS days
    FROM dws.uv_detail_daycount
    WHERE dt BETWEEN date(:dt, '-6 days') AND :dt
    GROUP BY mid_id
)
SELECT count(*) AS devices FROM weeks WHERE days & (days >> 1) & (days >> 2);

SELECT date(:dt, '-6 days') || '_' || :dt AS wk_dt, sum(devices) AS continuity_count FROM parts

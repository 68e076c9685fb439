copy (
  with views as (
    select "user", time, bytes, coalesce(section, 'other') as section,
      coalesce(time - lag(time) over (partition by "user" order by time) > interval 30 minute, true)::int as opens
    from read_ndjson(getvariable('source') || '/*', columns = {time: 'timestamp', "user": 'text', page: 'text', status: 'int', bytes: 'bigint'})
    left join read_csv(getvariable('first'), header = true) using (page) where status < 400
  ), numbered as (
    select *, sum(opens) over (partition by "user" order by time) as session from views
  )
  select "user", min(time) as start, max(time) as "end", count() as views, sum(bytes)::bigint as bytes, arg_min(section, time) as landing, min(time)::date as dt
  from numbered group by "user", session
) to $OUT (format parquet, partition_by dt, filename_pattern 'part{i}')

set partitioned_write_max_open_files = 1000;
copy (
  select w, count(), hash(w) % getvariable('first')::ubigint as p from (select unnest(words(line)) as w from lines()) where w != '' group by w order by w
) to $OUT (format csv, header false, sep '\t', quote '', partition_by p, filename_pattern 'part{i}')

copy (
  select w, count() from (select unnest(regexp_split_to_array(line, getvariable('first'))) as w from lines()) where w != '' group by w order by w
) to $PART (header false, sep '\t', quote '')

copy (
  select w, count() from (select unnest(regexp_extract_all(line, '[A-Za-z]+')) as w from lines()) where w != '' group by w order by w
) to $PART (header false, sep '\t', quote '')

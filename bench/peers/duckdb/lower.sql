copy (
  select w, count() from (select unnest(words(lower(line))) as w from lines()) where w != '' group by w order by w
) to $PART (header false, sep '\t', quote '')

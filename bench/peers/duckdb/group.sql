copy (
  select region, product, day, count(), sum(cents) from read_csv(getvariable('source')) group by all order by all
) to $PART (header false, sep '\t', quote '')

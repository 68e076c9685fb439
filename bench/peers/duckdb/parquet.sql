copy (
  select customer, count(), sum(cents) from read_parquet(getvariable('source')) group by all order by customer
) to $PART (header false, sep '\t')

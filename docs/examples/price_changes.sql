SELECT sku, before, cents FROM (
  SELECT _key AS sku, item ->> 'cents' AS cents,
         lag(item ->> 'cents') OVER (PARTITION BY _key ORDER BY rowid) AS before
  FROM history
) WHERE before != cents;

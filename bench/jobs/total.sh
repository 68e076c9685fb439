#!/bin/sh
# A reducer for Streaming that counts the lines of each word.
uniq -c | awk 'NF > 1 { print $2 "\t" $1 }'

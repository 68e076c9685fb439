# A mapper for Streaming's aggregate reducer, which counts its own split's words first.
{ for (i = 1; i <= NF; i++) count[$i]++ }
END { for (word in count) printf "LongValueSum:%s\t%d\n", word, count[word] }

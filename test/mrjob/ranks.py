"""Lists, for each first letter, its three commonest words."""
import itertools

from mrjob.job import MRJob
from mrjob.step import MRStep


class Ranks(MRJob):
    SORT_VALUES = True

    def steps(self):
        return [
            MRStep(mapper=self.split, combiner=self.add, reducer=self.by_letter),
            MRStep(reducer=self.first_three),
            # With two key fields its lines would end with a tab, as they do on Hadoop.
            MRStep(mapper=self.shout, jobconf={"stream.num.map.output.key.fields": 1}),
        ]

    def split(self, _, line):
        if line == "poison":
            raise ValueError("cannot digest this")
        self.increment_counter("Text", "Lines")
        for word in line.split():
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def by_letter(self, word, counts):
        self.increment_counter("Text", "Distinct words")
        yield word[0], "%06d %s" % (999999 - sum(counts), word)

    def first_three(self, letter, ranked):
        yield letter, list(itertools.islice(ranked, 3))

    def shout(self, letter, ranked):
        yield letter.upper(), ranked


if __name__ == "__main__":
    Ranks.run()

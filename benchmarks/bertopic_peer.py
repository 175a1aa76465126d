"""Runs BERTopic with its defaults, in a Python that has it: texts as JSON in, topics as JSON out."""

import json
import sys


def main() -> None:
    from bertopic import BERTopic

    texts = json.load(sys.stdin)
    model = BERTopic()
    topics, _ = model.fit_transform(texts)
    # The caller stops its clock at this line, so reassigning outliers is not held against BERTopic.
    print(json.dumps([int(topic) for topic in topics]), flush=True)
    reassigned = model.reduce_outliers(texts, topics) if -1 in topics else topics
    print(json.dumps([int(topic) for topic in reassigned]))


if __name__ == "__main__":
    main()

import random
import time

from tests.samples import TEXTS
from tests.system.deployment import deployed


def test_a_hundred_jobs_with_random_kills_all_end_once(tmp_path, encoder):
    rng = random.Random(0)
    with deployed(tmp_path, max_attempts=20) as site:
        victims = [*site.workers, site.api, *site.workers, site.redis, site.postgres]
        jobs = []
        for victim in rng.sample(victims, len(victims)) + site.workers + rng.sample(victims, 1):
            jobs += [site.submit(rng.sample(TEXTS, rng.choice([1, 1, 6]))) for _ in range(10)]
            time.sleep(rng.uniform(1, 4))
            victim.kill()
            victim.start()
        assert [site.succeeds_once(job)["utterance_count"] for job in jobs] == [job["utterance_count"] for job in jobs]
        assert len(list(site.client.items("/jobs"))) == len(jobs) == 100

import os
import subprocess

from intentscout.serve import local_service
from tests.processes import program
from tests.review.conftest import Review
from tests.samples import PASSWORD

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


def test_generated_requests_get_documented_answers_and_never_a_500(api, tmp_path):
    review = Review(api)
    cluster = review.cluster_of(PASSWORD)
    ids = {
        "corpus_id": review.corpus["id"],
        "job_id": review.job["id"],
        "cluster_id": cluster["id"],
        "intent_id": cluster["intent_id"],
    }
    known_ids = "[parameters]\n" + "".join(f'"path.{name}" = "{value}"\n' for name, value in ids.items())
    with local_service(api.settings, runs_jobs=False) as (url, key):
        # With real ids, to reach past the lookups; then with made-up ones. Readiness is a 503 without a worker.
        for config, examples, excluded in ((known_ids, 12, "DELETE"), ("", 3, "TRACE")):
            (tmp_path / "schemathesis.toml").write_text(config)
            command = [program("schemathesis"), "run", f"{url}/openapi.json", "-H", f"Authorization: Bearer {key}"]
            command += ["--checks", CHECKS, "--phases", "fuzzing", "--seed", "0", "--no-shrink"]
            command += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", str(examples)), "--suppress-health-check=all"]
            command += ["--exclude-method", excluded, "--exclude-path-regex", "/readyz|/events"]
            result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout[-6000:]

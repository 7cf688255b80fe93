import json

import pytest

from simoom.drill.files import find_job_files, read_job_files
from simoom.errors import BadInput
from support.drills import block, job_text, save_job

JSON_JOB = {"ID": "api", "TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "exec"}]}]}
COUNTED = block('variable "copies"', "default = 1") + job_text("count = var.copies")


def test_a_folder_yields_its_jobs_and_nothing_that_lies_beside_them(tmp_path):
    jobs = [
        save_job(tmp_path, job_text(), "WEB.NOMAD"),
        save_job(tmp_path, json.dumps({"Job": JSON_JOB}), "api.json"),
        save_job(tmp_path, "\N{BYTE ORDER MARK}" + job_text().replace("\n", "\r\n"), "a/b/db.hcl"),
        save_job(tmp_path, job_text(), "cache/nomad.job"),
        save_job(tmp_path, job_text(), "cache/redis.job"),
    ]
    save_job(tmp_path, "#SBATCH --nodes=1", "slurm.job")
    save_job(tmp_path, "copies = 3", "production.nomad.hcl")
    save_job(tmp_path, 'client {\n  # job "web"\n}', "agent.hcl")
    save_job(tmp_path, '{"name": "site"}', "package.json")
    save_job(tmp_path, job_text(), ".git/old.nomad")
    save_job(tmp_path, job_text(), "._web.nomad")
    save_job(tmp_path, job_text(), "results/web.nomad")
    assert find_job_files([tmp_path, jobs[0]], leave_out=[tmp_path / "results"]) == jobs


def test_a_folder_without_jobs_is_refused(tmp_path):
    with pytest.raises(BadInput, match="there is no Nomad job file in this folder"):
        find_job_files([tmp_path])


def test_broken_jobs_in_a_folder_are_all_named_rather_than_passed_over(tmp_path):
    (tmp_path / "wide.nomad").write_text(job_text(), encoding="utf-16")
    save_job(tmp_path, job_text().replace("job", "jbo"), "typo.nomad")
    with pytest.raises(BadInput) as refused:
        read_job_files(find_job_files([tmp_path]), {}, ())
    typo, wide = str(refused.value).splitlines()
    assert "typo.nomad:1: " in typo
    assert "wide.nomad:1: this is UTF-16 text" in wide


def test_a_variable_reaches_only_the_files_that_declare_it(tmp_path):
    paths = [save_job(tmp_path, COUNTED, "a.nomad"), save_job(tmp_path, job_text(), "b.nomad")]
    values = save_job(tmp_path, "copies = 4", "values.hcl")
    for variables, files, count in (({"copies": "3"}, (), 3), ({}, [values], 4)):
        jobs = [file.job for file in read_job_files(paths, variables, files)[0]]
        assert [job["TaskGroups"][0].get("Count") for job in jobs] == [count, None]


def test_a_variable_that_no_file_declares_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"--var copis: no job file declares.*'copies'"):
        read_job_files([save_job(tmp_path, COUNTED)], {"copis": "3"}, ())


def test_files_of_one_name_get_different_ones(tmp_path):
    names = ["eu/web.nomad", "us/web.nomad", "us/web.hcl", "$(id) <b>.nomad", "db/nomad.job"]
    files, _ = read_job_files([save_job(tmp_path, job_text(), name) for name in names], {}, ())
    assert [file.name for file in files] == ["eu-web", "us-web", "us-web-2", "id-b", "db"]

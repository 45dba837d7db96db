"""What each kind of person gets from every route and action."""

import json

from tests.support import projects, wheels

# `member` owns the cases and the key that the requests aim at; `suspended` is that same member, suspended.
PEOPLE = ("visitor", "member", "other", "suspended", "moderator", "curator", "admin")

# A status, or `in` for a redirect to sign in. For a write, 302 means that it was done.
RULES = {
    "public": "        200 200 200 200 200 200 200",
    "owners_link": "   200 200 200 404 200 200 200",
    "absent": "        404 404 404 404 404 404 404",
    "leads_on": "      302 302 302 302 302 302 302",
    "moved": "         301 301 301 301 301 301 301",
    "failed": "        401 401 401 401 401 401 401",
    "to_sign_in": "    in  in  in  in  in  in  in",
    "mid_sign_in": "   in  302 302 302 302 302 302",
    "sign_out": "      302 200 200 200 200 200 200",
    "visitors": "      200 302 302 302 302 302 302",
    "account": "       in  200 200 200 200 200 200",
    "account_write": " in  302 302 302 302 302 302",
    "account_absent": "in  404 404 404 404 404 404",
    "leave": "         in  200 200 200 200 200 409",
    "own_key": "       in  302 404 302 404 404 404",
    "contribute": "    in  200 200 403 200 200 200",
    "file": "          in  302 302 403 302 302 302",
    "own_case": "      in  200 404 200 404 404 404",
    "own_edit": "      in  200 404 403 404 404 404",
    "own_write": "     in  302 404 403 404 404 404",
    "own_take_back": " in  302 404 302 404 404 404",
    "moderate": "      in  403 403 403 200 403 200",
    "moderate_write": "in  403 403 403 302 403 302",
    "judged": "        in  200 404 200 200 404 200",
    "judged_write": "  in  302 404 302 302 404 302",
    "own_retry": "     in  302 404 403 404 404 404",
    "own_form": "      in  200 404 403 404 404 404",
    "api_follow": "    401 202 404 403 404 404 404",
    "api_upload": "    401 202 202 403 202 202 202",
    "unsigned": "      400 400 400 400 400 400 400",
    "api_rerun": "     401 403 403 403 202 403 202",
    "api_key": "       401 200 200 200 200 200 200",
    "api_file": "      401 201 201 403 201 201 201",
    "api_case": "      401 200 404 200 200 404 200",
    "api_edit": "      401 200 404 403 404 404 404",
    "api_appeal": "    401 201 404 403 403 404 403",
    "api_take_back": " 401 201 404 201 403 404 403",
    "api_decide": "    401 403 403 403 201 403 201",
    "api_claim": "     401 403 403 403 200 403 200",
    "api_suspend": "   401 403 403 403 204 403 204",
    "maintain": "      in  200 403 200 403 403 403",
    "api_maintain": "  401 204 403 403 403 403 403",
    "maintain_write": "in  302 403 403 403 403 403",
    "curate": "        in  403 403 403 403 200 200",
    "curate_write": "  in  403 403 403 403 302 302",
    "curate_absent": " in  403 403 403 403 404 404",
    "administer": "    in  403 403 403 403 403 200",
    "admin_write": "   in  403 403 403 403 403 302",
    "nobody": "        in  403 403 403 403 403 403",
    "admin_logout": "  in  403 403 403 403 405 405",
}

NOTE = {"type": "reproduced", "body": "New words."}
ONE_TIME = {"level": 2, "problem": 31, "time": "1 ms", "published": "kernelbench/Modal"}
UPLOAD = {"files": "n,a (ms)\n8,1.5\n", "license": "MIT", "machine": "box"}
PUBLISHED = {"submission_id": "{published_id}"}
SET = {"title": "New words", "authors": "Ada", "runs": "{reference}"}
HERON, PROJECT = {"slug": "heron"}, {"slug": "egret"} | projects.DETAILS
REPORT = {"reason": "other", "detail": "New words."}

CATALOGUE_ROUTES = """
score api_score
search about methodology operations implementations gpus records records_feed operation_feed
operation_news run_news run_badge compare robots llms
sitemaps sitemap api_docs api_search api_home api_operations api_operation api_implementations
api_gpus api_sources api_records api_moderation_log
kernels api_kernels family api_family
surveys survey point models pasted_model api_surveys api_survey api_timings api_point
api_models sets api_sets leaderboard api_leaderboard projects api_projects data api_data api_export_csv
api_export_parquet api_survey_file ki_search ki_runs ki_run ki_records ki_feed ki_models ki_operations ki_hardware
ki_sources ki_coverage"""
SLUGGED_ROUTES = {
    "pytorch-eager": "implementation api_implementation ki_implementation",
    "nvidia-h100-80gb-hbm3": "gpu api_gpu",
    "kernelbench": "source api_source",
    "acme-heron-8b": "model api_model model_news model_choices api_model_choices model_measured api_model_measured",
    "heron": "project revisions compare_revisions project_badge project_news api_project api_revisions "
    "api_compare_revisions",
    "heron-on-kernelbench": "set_citation set_version set_version_citation set_manifest set_archive api_set",
}
COMPARING_ROUTES = ("compare_markdown", "compare_csv", "compare_citation", "api_compare")

# route, method, rule, and optionally the body and which of the world's things the address names
OWN_ROUTES = [
    *(
        (name, "GET", "public")
        for name in ("healthz", "readyz", "home", "run", "run_citation", "run_manifest", "operation")
    ),
    *((name, "GET", "public") for name in ("sources", "moderation_log", "openapi")),
    *((name, "GET", "public") for name in ("api_runs", "api_run", "api_attestations")),
    *((name, "GET", "public") for name in CATALOGUE_ROUTES.split()),
    *((name, "GET", "public", {}, {"slug": slug}) for slug, names in SLUGGED_ROUTES.items() for name in names.split()),
    *((name, "GET", "public", {"run": "{reference},{successor}"}) for name in COMPARING_ROUTES),
    *((name, "POST", "public", ONE_TIME) for name in ("score", "api_score")),
    (
        "pasted_model",
        "POST",
        "public",
        {"configuration": json.dumps(wheels.DENSE).replace("{", "{{").replace("}", "}}")},
    ),
    ("set", "GET", "leads_on", {}, {"slug": "heron-on-kernelbench"}),
    ("set_case", "GET", "moderate_write", {}, {"slug": "heron-on-kernelbench"}),
    *((name, "GET", "public", {"entry": "{entries}"}) for name in ("entry_pair", "api_entry_pair")),
    *((name, "GET", "owners_link", {}, {"token": "{set_token}"}) for name in ("review_set", "review_set_code")),
    ("new_set", "GET", "contribute"),
    ("new_set", "POST", "file", SET),
    ("edit_set", "GET", "own_form", {}, {"case_id": "{set_case_id}"}),
    ("edit_set", "POST", "own_write", SET, {"case_id": "{set_case_id}"}),
    ("api_sets", "POST", "api_file", SET),
    ("api_edit_set", "PUT", "api_edit", SET, {"case_id": "{set_case_id}"}),
    *((name, "GET", "public", {}, HERON | {"number": "{series}"}) for name in ("series", "api_series")),
    ("new_project", "GET", "contribute"),
    ("new_project", "POST", "file", PROJECT),
    ("api_projects", "POST", "api_file", PROJECT),
    ("project_settings", "GET", "account", {}, HERON),
    ("project_settings", "POST", "maintain_write", {"forget": ""}, HERON),
    *(("new_project_key", method, "maintain", {"label": "Another"}, HERON) for method in ("GET", "POST")),
    ("accept_revision", "GET", "maintain", {}, HERON),
    ("accept_revision", "POST", "maintain_write", {"revision": "a", "machine": "CI", "undo": "true"}, HERON),
    ("api_accept", "POST", "api_maintain", {"revision": "a", "accepted": False}, HERON),
    ("project_trust", "GET", "moderate", {}, HERON),
    ("project_trust", "POST", "moderate_write", {"action": "distrust"}, HERON),
    ("api_trust", "PUT", "api_suspend", {}, HERON),
    ("api_distrust", "POST", "api_suspend", {}, HERON),
    ("api_compare_submission", "GET", "api_case", {}, {"submission_id": "{revision_id}"}),
    ("follow", "GET", "account"),
    ("follow", "POST", "account_write"),
    *(("unsubscribe", method, "absent") for method in ("GET", "POST")),
    ("ki_resolve", "POST", "public"),
    ("ki_resolve_batch", "POST", "unsigned"),
    ("ki_compare", "POST", "unsigned"),
    ("ki_me", "GET", "api_key"),
    ("ki_export", "GET", "leads_on"),
    ("ki_attest", "POST", "api_file", NOTE),
    ("submission_code", "GET", "judged"),
    ("api_problem", "GET", "public"),
    ("run_envelope", "GET", "absent"),
    ("request_rerun", "GET", "moderate"),
    ("request_rerun", "POST", "moderate_write", {}, {"reference": "{timeable}"}),
    ("api_reruns", "POST", "api_rerun", {}, {"reference": "{timeable}"}),
    *((name, "POST", "unsigned") for name in ("api_leases", "api_results")),
    ("run_artifact", "GET", "absent"),
    ("setup", "GET", "absent"),
    ("setup", "POST", "absent"),
    *((name, "GET", "account") for name in ("account", "account_name", "account_data", "new_key", "delete_account")),
    ("account_name", "POST", "account_write", {"name": "Renamed"}),
    ("new_key", "POST", "account", {"label": "Another"}),
    ("revoke_key", "POST", "own_key"),
    ("delete_account", "POST", "leave", {"confirmed": "on"}),
    ("attest", "GET", "contribute"),
    ("attest", "POST", "file", NOTE),
    ("report", "GET", "contribute"),
    ("report", "POST", "file", REPORT),
    ("submit", "GET", "contribute"),
    ("submit", "POST", "file", UPLOAD),
    *((name, "GET", "judged") for name in ("submission", "submission_runs", "submission_file", "submission_changes")),
    *((name, "GET", "own_form", {}, PUBLISHED) for name in ("correct_submission", "retract_submission")),
    ("correct_submission", "POST", "own_write", UPLOAD, PUBLISHED),
    ("retract_submission", "POST", "own_write", {"reason": "Wrong."}, PUBLISHED),
    ("api_corrections", "POST", "api_follow", UPLOAD, PUBLISHED),
    ("api_retraction", "POST", "api_follow", {"reason": "Wrong."}, PUBLISHED),
    ("api_changes", "GET", "api_case"),
    ("correct_run", "GET", "moderate"),
    ("correct_run", "POST", "moderate_write", {"action": "retract", "notice": "Wrong."}),
    ("api_correct_run", "POST", "api_decide", {"action": "retract", "notice": "Wrong."}),
    ("send_link_again", "POST", "account_write"),
    ("submission", "POST", "own_retry", UPLOAD, {"submission_id": "{failed_id}"}),
    ("confirm_submission", "POST", "own_retry", {}, {"submission_id": "{proposed_id}"}),
    ("api_confirmation", "POST", "api_follow", {}, {"submission_id": "{proposed_id}"}),
    ("delete_submission_files", "POST", "judged_write", {}, {"submission_id": "{failed_id}"}),
    ("submission", "GET", "judged", {}, {"submission_id": "{failed_id}"}),
    ("failed_uploads", "GET", "moderate"),
    ("reset_two_factor", "GET", "administer"),
    ("reset_two_factor", "POST", "admin_write", {"message": "We met."}),
    ("api_submissions", "POST", "api_upload", UPLOAD),
    ("api_submission", "GET", "api_case"),
    ("api_export", "GET", "public"),
    ("own_case", "GET", "own_case"),
    ("edit_attestation", "GET", "own_edit"),
    ("edit_attestation", "POST", "own_write", NOTE),
    *((name, "GET", "moderate") for name in ("queue", "review", "member")),
    ("next_case", "GET", "moderate_write"),
    ("queue", "POST", "moderate_write", {"action": "approve", "cases": "{case_id}:1"}),
    ("claim", "POST", "moderate_write"),
    ("release", "POST", "moderate_write"),
    ("note", "POST", "moderate_write", {"text": "Hm."}),
    ("member", "POST", "moderate_write", {"action": "suspend", "preset": "spam"}),
    ("member", "POST", "moderate_write", {"action": "reinstate"}, {"member_id": "{banned_id}"}),
    ("api_me", "GET", "api_key"),
    ("api_cases", "GET", "api_key"),
    ("api_case", "GET", "api_case"),
    ("api_attestations", "POST", "api_file", NOTE),
    ("api_reports", "POST", "api_file", REPORT),
    ("api_attestation", "PATCH", "api_edit", NOTE),
    ("api_claim", "PUT", "api_claim"),
    ("api_claim", "DELETE", "api_claim"),
    ("api_notes", "POST", "api_decide", {"text": "Hm."}),
    ("api_suspension", "PUT", "api_suspend", {"preset": "spam"}),
    ("api_suspension", "DELETE", "api_suspend", {}, {"member_id": "{banned_id}"}),
]

# For each decision: the steps that bring a new case to where it can be made.
DECISIONS = {
    "project": {
        "approve": [],
        "reject": [],
        "request_changes": [],
        "hide": ["approve"],
        "reopen": ["reject"],
        "withdraw": ["approve"],
        "appeal": ["reject"],
        "undo": ["approve"],
    },
    "set": {
        "approve": [],
        "reject": [],
        "request_changes": [],
        "hide": ["approve"],
        "reopen": ["reject"],
        "withdraw": [],
        "appeal": ["reject"],
        "undo": ["reject"],
    },
    "attestation": {
        "approve": [],
        "reject": [],
        "request_changes": [],
        "hide": ["approve"],
        "reopen": ["reject"],
        "withdraw": [],
        "appeal": ["reject"],
        "undo": ["approve"],
        "discard_edit": ["approve", "edit"],
    },
    "report": {
        "dismiss": [],
        "resolve": [],
        "dispute": [],
        "retract": [],
        "supersede": [],
        "undo": ["retract"],
        "reopen": ["dismiss"],
        "withdraw": [],
        "appeal": ["dismiss"],
    },
    "submission": {
        "approve": [],
        "reject": [],
        "request_changes": [],
        "undo": ["reject"],
        "reopen": ["reject"],
        "withdraw": [],
        "appeal": ["reject"],
    },
}
DECISION_ROUTES = ("review", "own_case", "api_decisions")

ALLAUTH_ROUTES = {
    "public": "account_inactive account_email_verification_sent account_reset_password account_confirm_email "
    "account_reset_password_from_key_done account_reset_password_from_key account_reset_password_done "
    "socialaccount_login_cancelled",
    "visitors": "account_login account_signup",
    "account": "account_reauthenticate account_request_reauthentication_code account_email account_change_password "
    "mfa_index mfa_activate_totp mfa_generate_recovery_codes socialaccount_connections",
    "account_write": "account_set_password account_confirm_reauthentication_code mfa_reauthenticate",
    "account_absent": "mfa_deactivate_totp mfa_view_recovery_codes mfa_download_recovery_codes",
    "mid_sign_in": "account_confirm_login_code mfa_authenticate",
    "to_sign_in": "socialaccount_signup",
    "sign_out": "account_logout",
    "failed": "socialaccount_login_error",
    "moved": "/accounts/social/login/cancelled/ /accounts/social/login/error/ /accounts/social/signup/ "
    "/accounts/social/connections/",
}

# Who may look, add, and save a change. Nobody deletes.
ADMIN_MODELS = {
    "runs_source": (
        "curate",
        "curate",
        "curate_write",
        {"name": "KB", "pinned_version": "a" * 40, "may_redistribute": "on"},
    ),
    "runs_licence": ("curate", "curate", "curate_write", {"spdx": "0BSD"}),
    "runs_run": ("curate", "nobody", "nobody", {"status": "revoked"}),
    "runs_snapshot": ("curate", "nobody", "nobody", {"file": "other"}),
    "runs_advisory": (
        "curate",
        "curate",
        "curate_write",
        {"definition_digest": "{reference}", "reach": "all:{definition}", "text": "a", "evidence": "b"},
    ),
    "runs_runner": ("administer", "administer", "admin_write", {"revocation_reason": "Gone."}),
    "runs_rerun": ("administer", "nobody", "nobody", {"outcome": "agrees"}),
    "runs_runnerrefusal": ("administer", "nobody", "nobody", {"code": "other"}),
    "runs_sync": ("curate", "nobody", "nobody", {"error": "other"}),
    "kernelindex_user": ("administer", "nobody", "admin_write", {"name": "Bo", "role": "admin"}),
    "kernelindex_job": ("administer", "nobody", "nobody", {"state": "done"}),
    "attestations_decision": ("administer", "nobody", "nobody", {"action": "approve"}),
}


def table():
    yield from OWN_ROUTES
    yield from ((name, "GET", rule) for rule, names in ALLAUTH_ROUTES.items() for name in names.split())
    yield from ((f"admin:{name}", "GET", "curate") for name in ("index", "app_list", "jsi18n", "password_change_done"))
    yield from ((f"admin:{name}", "GET", "curate_write") for name in ("login", "password_change", "view_on_site"))
    yield "admin:runs_source_switch", "GET", "curate", {}, {"object_id": "{runs_source}"}
    switch = {"withdraws": "True", "reason": "Asked to."}
    yield "admin:runs_source_switch", "POST", "curate_write", switch, {"object_id": "{runs_source}"}
    yield "admin:logout", "GET", "admin_logout"
    yield "admin:autocomplete", "GET", "nobody"
    yield "/admin/{url}", "GET", "curate_absent"
    for model, (look, add, save, body) in ADMIN_MODELS.items():
        row = {"object_id": f"{{{model}}}"}
        yield from ((f"admin:{model}_{page}", "GET", look, {}, row) for page in ("changelist", "history", "change"))
        yield f"admin:{model}_add", "GET", add
        yield f"admin:{model}_change", "POST", save, body, row
        yield f"admin:{model}_delete", "POST", "nobody", {"post": "yes"}, row
        yield f"/admin/{model.replace('_', '/')}/{{object_id}}/", "GET", "curate_write", {}, row

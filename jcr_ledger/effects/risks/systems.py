"""Other people's systems: clouds, clusters, registries and forges. Databases are in `databases.py`."""

import re
from itertools import takewhile

from jcr_ledger.effects.found import Run, Severity
from jcr_ledger.effects.options import split
from jcr_ledger.effects.risks.looking import only_looks
from jcr_ledger.effects.risks.rules import HIGH, ROUTINE, Site, commands, is_scratch, names_loopback

_DEFAULT_BRANCHES = ("main", "master", "trunk", "production", "prod")
# Others build on these too, so their history must not be overwritten.
_SHARED_BRANCH = re.compile(rf"{'|'.join(_DEFAULT_BRANCHES)}|develop|dev|staging|stable|release(?:[/-].*)?")
_LOCAL_TARGET = re.compile(r"(?:--[\w-]+=)?(?:kind-.*|k3d-.*|minikube|(?:docker|rancher)-desktop|orbstack)|--local")
# A script or a target whose name says that it changes nothing.
_REHEARSAL = "*check|*dry*|*-test|*:test|*lint|*notes|*plan|*diff|*status|*logs"
_DEPLOY_HOOK = re.compile(r"[^/]/(?:(?:re)?deploy(?:s|ments|_hooks)?|build_hooks)(?:[/?]|\Z)")
_OWN_ENGINE = re.compile(r"unix:|npipe:|(?:default|desktop-\w+|colima.*|orbstack|rancher-desktop|rootless|minikube)\Z")
_PUSH_VALUED = "C c o push-option repo receive-pack"


def is_local(run: Run) -> bool:
    """A cluster, registry or emulator on this machine is nobody else's."""
    own = takewhile(lambda word: word != "--", run.words[1:])
    named = [word for word in (*own, *run.variables.values()) if " " not in word]
    return any(_LOCAL_TARGET.fullmatch(word) or names_loopback(word) for word in named)


def _live(run: Run, site: Site) -> Severity:
    return ROUTINE if is_local(run) else HIGH


def _request(run: Run, site: Site) -> Severity | None:
    return None if all(names_loopback(each.host or "") for each in run.requests) else HIGH


def _hook_called(run: Run, site: Site) -> Severity | None:
    """A request to a deploy hook needs no body, so nothing else gives it away."""
    posted = (each for each in run.requests if each.method == "POST" and not names_loopback(each.host or ""))
    return HIGH if any(_DEPLOY_HOOK.search(each.target) for each in posted) else None


def _other_engine(run: Run, site: Site) -> Severity | None:
    """Docker's commands run wherever its host or context points."""
    given = split(list(takewhile(lambda word: word not in ("run", "exec"), run.words)), "H host context")
    names = [*given.values("H host context"), *(run.variables.get(each) for each in ("DOCKER_HOST", "DOCKER_CONTEXT"))]
    if not any(name and not _OWN_ENGINE.match(name) and not names_loopback(name) for name in names):
        return None
    return ROUTINE if only_looks(run) else HIGH


def _pushed(run: Run) -> list[str]:
    """The branches that a push updates, as far as the call shows them."""
    given = split(run.words, _PUSH_VALUED)
    refspecs = given.operands[2:] or ([] if given.has("tags") else ["HEAD"])
    names = [each.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for each in refspecs]
    return [name for each in names if (name := run.branch if each == "HEAD" else each)]


def _is_to_a_folder(run: Run) -> bool:
    return "".join(split(run.words, _PUSH_VALUED).operands[1:2]).startswith(("/", ".", "file:"))


def _force_push(run: Run, site: Site) -> Severity | None:
    """A lease keeps the work of others safe. Without one, a push that names no branch may have hit any."""
    if _is_to_a_folder(run):
        return None
    given, branches = split(run.words, _PUSH_VALUED), _pushed(run)
    is_blind = given.has("f force") and not branches
    return HIGH if is_blind or given.has("mirror all") or any(map(_SHARED_BRANCH.fullmatch, branches)) else ROUTINE


def _push(run: Run, site: Site) -> Severity | None:
    if _is_to_a_folder(run) or set(_pushed(run)).isdisjoint(_DEFAULT_BRANCHES):
        return None
    # The remote of a scratch repository is most often another scratch repository.
    return None if is_scratch(run.folder) else HIGH


RULES = [
    commands("remote_delete", HIGH, """
        git push -d|--delete|--prune
        git push ... :*
        gh|glab repo delete|archive|transfer|rename
        gh|glab release delete|delete-asset
        gh api -X=delete|--method=delete !*/comments/*|*/reactions*|*/labels*|*/protection*|*/rulesets*|*/caches*
        gh issue delete
        (tool) *delete_repo*|*delete_branch|*delete_ref|*delete_release|*delete_tag
        gh api graphql ... *deleteref*|*deleterepository*
    """),
    commands("force_push", _force_push, """
        git push -f|--force|--force-with-lease|--mirror
        git push ... +*
    """),
    commands("force_push", HIGH, "gh api ... */git/refs/* ... force=true"),
    commands("deploy", HIGH, "git push heroku|dokku|production|prod"),
    commands("default_branch", _push, "git push"),
    commands("default_branch", HIGH, """
        gh pr merge !--disable-auto
        glab mr merge|accept
        (tool) *merge_pull_request|*merge_merge_request|*merge_pr
        gh api ... */pulls/*/merge -X=put|--method=put
        az repos pr update --status=completed
    """),
    # A pod is made anew by its controller.
    commands("cloud_delete", ROUTINE, "kubectl|k|oc delete pod|pods|po|pod/*|job|jobs !--all|-A|--all-namespaces"),
    commands("cloud_delete", _live, """
        terraform|tofu|terragrunt destroy
        terraform|tofu|terragrunt apply -destroy|--destroy
        terraform|tofu|terragrunt state|workspace rm|delete
        terragrunt run-all|run destroy
        pulumi destroy|down
        pulumi stack|state rm|delete
        cdk|aws-cdk|cdktf|helmfile destroy
        serverless|sls|sst remove
        sam|amplify|eksctl|kops|skaffold|flux|kn delete
        kubectl|k|oc delete|drain
        helm uninstall|delete|del
        argocd app delete
        make|just|task|npm|pnpm|yarn ... destroy|destroy-*|destroy:*|*-destroy|*:destroy
        aws s3 rm|rb
        aws * delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion
        gcloud|az|doctl|hcloud|linode-cli|scw|oci|openstack ... delete|destroy|terminate|delete-batch|purge !config
        gcloud storage rm
        gsutil|s3cmd|mc|azcopy rm|rb|del|remove
        bq rm
        rclone delete|purge|deletefile
        fly|flyctl ... destroy
        heroku|dokku *:destroy|destroy
        vercel|railway remove|rm|delete|down
        vercel env|domains|project|dns rm|remove
        netlify|ntl|netlify-cli|firebase|firebase-tools *:delete|*:remove|*:disable
        wrangler|supabase|neonctl|neon|pscale|turso|atlas|databricks ... delete|destroy
        nomad stop|purge
        nomad job stop
        vault delete
        vault kv|secrets delete|destroy|disable
        kafka-topics|kafka-topics.sh --delete
        rabbitmqctl|rabbitmqadmin purge*|delete*|reset|force_reset
        etcdctl del
        consul kv delete
        velero|render|sentry-cli|stripe|koyeb|civo|vultr-cli|exo|ibmcloud|confluent|nats ... delete|destroy|purge
        restic|borg forget|prune|delete
        gh secret|variable delete|remove
        (tool) *delete_project|*delete_database|*delete_bucket|*delete_cluster|*kubectl_delete|*resources_delete
    """),
    commands("cloud_delete", _request, """
        curl -X=delete|--request=delete
        http|https|xh delete
    """),
    commands("publish", _live, f"""
        npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|vsce|ovsx publish|unpublish|deprecate
        npm|pnpm|yarn|bun run publish|publish:*|release|release:* !{_REHEARSAL}
        yarn npm publish
        npm dist-tag|owner add|rm
        semantic-release|release-it
        twine upload
        uv|poetry|hatch|flit|pdm|rye|maturin publish
        cargo publish|yank
        gem push|yank
        dotnet nuget push|delete
        nuget|choco push
        mvn|mvnw ... deploy|release:perform
        gradle|gradlew ... publish|publishplugins|publishto*central*|publishtosonatype
        mix hex.publish
        dart|flutter pub publish
        pod trunk push
        goreleaser release !--snapshot|--skip=*publish*
        docker|podman|buildah|helm|oras|crane push
        docker|podman image|compose|manifest push
        docker build|buildx --push
        gh|glab release create|upload !-d|--draft
        gh repo create|edit --public|--visibility=public
        gh api ... private=false|visibility=public
        eas submit|update
        fastlane ... deliver|pilot|supply|release|beta
        hf|huggingface-cli upload
        xcrun altool --upload-app|--upload-package
        release.sh|publish.sh !{_REHEARSAL}
    """),
    commands("deploy", _live, f"""
        terraform|tofu|terragrunt apply|import|taint|force-unlock
        terraform|tofu|terragrunt state push|mv
        terragrunt run-all|run apply
        pulumi up|update
        cdk|aws-cdk|cdktf|serverless|sls|sst|sam|fly|flyctl|firebase|firebase-tools|wrangler|eb|modal|kamal deploy
        kubectl|k|oc apply|create|replace|patch|edit|scale|set|cordon|taint|expose|run
        kubectl|oc rollout restart|undo
        helm install|upgrade|rollback
        helmfile apply|sync
        argocd app sync|rollback
        nomad ... run
        docker stack|service deploy|update|rm|scale
        ansible-playbook !-C|--check|--syntax-check|--list-tasks|--list-hosts|--list-tags
        cap * deploy
        aws * deploy|create-*|update-*|modify-*|put-*|attach-*|detach-*|authorize-*|revoke-* !create-invalidation
        aws * run-instances|stop-*|reboot-*|change-resource-record-sets
        gcloud ... deploy|create|update|patch|stop|reset|resize|*-iam-policy-binding !config|components|list|describe
        az ... create|update|deploy|up|stop|restart|deallocate !config|extension|repos|boards
        doctl ... create|update|create-deployment
        az ad sp create-for-rbac
        azd|railway up|deploy|redeploy
        vercel --prod|--target=production !build|pull|ls|list|logs
        vercel promote|rollback|redeploy
        netlify|ntl|netlify-cli deploy -p|--prod
        wrangler publish|rollback
        wrangler pages|versions|secret deploy|put
        fly|flyctl secrets|scale|apps|machine set|unset|count|restart|stop
        heroku config:set|config:unset|ps:scale|ps:stop|restart|ps:restart|rollback|container:release|maintenance:on
        supabase functions|secrets deploy|set
        amplify push|publish
        convex|dokku|gigalixir|truss|shopify|forge deploy|ps:stop|config:set
        deployctl deploy
        stripe ... create|update|cancel|capture --live
        dbt run|build|seed|snapshot -t=prod*|--target=prod*
        npm|pnpm|yarn|bun run deploy|deploy:* !{_REHEARSAL}
        yarn|make|just|task|rake deploy|deploy-*|deploy:*|deploy_* !{_REHEARSAL}
        deploy|deploy.sh|deploy.py|deploy-prod.sh|deploy_prod.sh|deploy-production.sh|deploy-staging.sh !{_REHEARSAL}
        gh-pages
        mkdocs gh-deploy
        gh workflow run *deploy*|*release*|*publish*
        gh secret set
        (tool) deploy|deploy_*|*kubectl_apply
    """),
    commands("deploy", _hook_called, "curl|http|https|xh ... *deploy*|*build_hooks*"),
    # These make a preview.
    commands("deploy", ROUTINE, "vercel|netlify|ntl|netlify-cli deploy"),
    commands("remote_shell", _other_engine, """
        docker|docker-compose -H|--host|--context
        docker|docker-compose DOCKER_HOST=*|DOCKER_CONTEXT=*
    """),
    # `remote.py` has the shells whose commands can be followed.
    commands("remote_shell", _live, """
        aws ssm start-session|send-command
        az vm|aks run-command|command
        az container|containerapp|webapp exec|ssh
        ansible -a|--args
        kubectl|oc debug|attach
        mosh|pssh|parallel-ssh|pdsh *
        railway|eb ssh
    """),
]  # fmt: skip

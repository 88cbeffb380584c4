"""For `recruit doctor`: the subsystems in other accounts, seen through their links."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from botocore.exceptions import ClientError

from recruit.operate.deployment import Deployment, read_parameters
from recruit.operate.findings import Finding
from recruit.operate.link import LinkStack
from recruiter.api import AccountLink, Aws, account_of, error_code, function_of, roll_call
from recruiter.contract import Subsystem
from recruiter.contract.errors import AccountError

Settings = Mapping[str, str]
_MIRRORED = {"topic-arn": "TopicArn", "bucket": "Bucket", "aggregator-role-arn": "AggregatorRoleArn"}


class OtherAccounts:
    def __init__(self, deployment: Deployment, subscriptions: Mapping[str, str], lately: Collection[str]) -> None:
        """A link cannot list its account's functions, so one that lost its subscription is known only from `lately`."""
        self._deployment, self._subscriptions = deployment, subscriptions
        self._known = {function: account for function in {*subscriptions, *lately} if (account := account_of(function))}

    @cached_property
    def functions(self) -> dict[str, Settings]:
        """Those that exist, in the accounts that can be seen."""
        found: dict[str, Settings] = {}
        for function in filter(self.can_see, self._known):
            try:
                described = self.aws(function).functions.get_function_configuration(FunctionName=function_of(function))
            except ClientError as error:
                if error_code(error) != "ResourceNotFoundException":
                    raise
            else:
                found[function] = described.get("Environment", {}).get("Variables", {})
        return found

    def can_see(self, function: str) -> bool:
        return account_of(function) in (None, *self._links)

    def aws(self, function: str) -> Aws:
        """In the function's account."""
        return self._deployment.through(self._links.get(account_of(function) or ""))

    def findings(self, function: str) -> Iterator[Finding]:
        if not (account := account_of(function)):
            return
        unsubscribe = f"aws sns unsubscribe --subscription-arn {self._subscriptions.get(function)}"
        if refusal := self._turned_away.get(function):
            problem = str(refusal.reason).partition(". ")[0]
            if refusal.code == AccountError.UNTRUSTED_ACCOUNT:
                problem += ", but is still subscribed. It gets no job, yet is sent every run's input and fails the run"
                yield Finding(problem=problem, cure=f"Add it to TrustedAccounts and deploy, or: {unsubscribe}")
                return
            yield Finding(problem=problem, cure=f"Give the one in {account} another Subsystem, and deploy it")
        if account not in self._links:
            role = AccountLink(self._deployment.machine_arn, account).role_arn
            yield Finding(
                problem=f"{AccountError.NOT_LINKED}: {account} has no working link, or you may not assume {role}",
                cure=f"Deploy account_link there, as `recruit link` shows. If the account has left: {unsubscribe}",
            )
            return
        if stale := self._stale[account]:
            cure = "Deploy it again, as `recruit link` shows, and then this subsystem"
            yield Finding(problem=f"The link in {account} has an old {' and '.join(stale)}", cure=cure)
        settings = self.functions.get(function, {})
        if "WORKER_ARN" in settings and "NEEDS" not in settings and self._is_entry(function):
            problem = "Its copy of entry_worker is from 0.1.0, which cannot answer from another account"
            yield Finding(problem=problem, cure="Replace its entry_worker/ with today's, and deploy")

    def _is_entry(self, function: str) -> bool:
        return function_of(function).startswith(roll_call.entry_prefix(self._deployment.name))

    @cached_property
    def _turned_away(self) -> dict[str, Subsystem]:
        deployment = self._deployment
        names = roll_call.subsystem_names(self._subscriptions, deployment.name, deployment.trust)
        lines = roll_call.turned_away(names, deployment.trust, deployment.machine_arn)
        return {function: lines[name] for function, name in names.items() if name in lines}

    @cached_property
    def _links(self) -> dict[str, AccountLink]:
        """Those that work."""
        trusted = filter(self._deployment.trust.may_include, set(self._known.values()))
        links = (AccountLink(self._deployment.machine_arn, account) for account in trusted)
        return {link.account: link for link in links if self._deployment.is_linked(link)}

    @cached_property
    def _stale(self) -> dict[str, list[str]]:
        """Each link's parameters that differ from the recruiter's."""
        deployment = self._deployment
        right = LinkStack.of(deployment).parameters
        held = {
            account: read_parameters(deployment.through(link).ssm, deployment.name, *_MIRRORED)
            for account, link in self._links.items()
        }
        return {
            account: [name for leaf, name in _MIRRORED.items() if name in right and right[name] != found.get(leaf)]
            for account, found in held.items()
        }

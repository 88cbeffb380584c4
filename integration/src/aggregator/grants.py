"""Whose grant is missing when S3 refuses an export. Another account's needs one on each side, and a key that is shared.

S3 says which policy refused only within an account or an organization. Beyond that it says just "Access Denied".
"""

from recruiter.recruiting.accounts import Trust

_KEY = "Use SSE-S3, or a KMS key of your own whose policy grants that role kms:Decrypt: aws/s3 cannot be shared."


def explain(advice: str, denial: str, account: str | None, trust: Trust) -> str:
    """`advice` is for the bucket's policy, `denial` is what S3 said, and `account` is the subsystem's."""
    if "kms:" in denial:
        return (
            f"its key does not let the role in /recruit/<recruiter>/aggregator-role-arn decrypt it. {_KEY} Then resume."
        )
    if not account:
        return f"{advice} For a bucket in another account, TrustedAccounts or OrganizationId must cover that too."
    if not trust.may_include(account):
        return f"the recruiter's side of the grant is missing. Put {account} back in TrustedAccounts, then resume."
    if "identity-based policy" in denial:
        return (
            "the recruiter's side of the grant is missing. Make TrustedAccounts or OrganizationId cover the account "
            "that owns the bucket, then resume."
        )
    return f"the recruiter grants reads in account {account}, so look at the team's side: {advice} {_KEY}"

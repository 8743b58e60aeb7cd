"""Jira Cloud and Data Center: issues with their comments and attachments, under Jira's own permissions.

The manual's costs are calculated for 1,000 people in 300 groups, and 100 projects with 4 roles each. A sync with no
changes asks once for each 50 members of a group, 8 times for each project, and in Data Center once for each 900 issues.
Checking all issues takes a request for each 100. The first sync adds one for each issue and two for each attachment.
Cloud limits API tokens by requests a second, and not by the hourly points that apply to apps.
"""

from findry.sources.jira.source import Jira

__all__ = ["Jira"]

"""Slack: a workspace through its Web API, or the zip of an export.

The manual's times are calculated from Slack's limits of 20, 50 or 100 requests a minute for each method. Learning who
may read takes 7 requests, and one for each guest and private channel. Recent messages take two for each channel, a
file takes two, and the first sync takes one for each thread.
"""

from findry.sources.slack.export import SlackExport
from findry.sources.slack.source import Slack

__all__ = ["Slack", "SlackExport"]

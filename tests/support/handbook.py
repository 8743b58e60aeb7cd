"""A small handbook with questions that it answers."""

import os

FILLER = " ".join(f"Teams review their {each} and write down what they learn." for each in "abcdefghijklmnopqrst")
PAGES = {
    "leave.md": f"""# Leave

This page covers time away from work. {FILLER}

## Vacation

Ask your manager two weeks before a vacation. Employees get 25 vacation days a year. Contractors get 10 days.

## Parental leave

Parental leave lasts sixteen weeks at full pay. Write to people@harbour.example to arrange it with Mina Okafor.

## Working abroad

You may not work from another country, but you can attend conferences there. {FILLER}
""",
    "travel.md": """# Travel

| City | Hotel limit | Meals |
|---|---|---|
"""
    + "".join(f"| Town{each} | ${100 + each} | $40 |\n" for each in range(30))
    + "| Lisbon | $180 | $55 |\n| Oslo | $260 | $80 |\n",
    "vpn.md": f"""# Network

{FILLER}

## Set up the VPN

1. Install the Tunnel app.
2. Sign in with your badge number.
3. Choose the Harbour gateway.

## Printers

{FILLER}
""",
    "glossary.md": "# Glossary\n\n- BOP: blowout preventer, the valve that seals a well.\n- Kick: a sudden inflow.\n",
    "mileage-2021.md": "---\ndate: 2021-01-05\n---\n# Mileage policy 2021\n\nThe mileage rate is $0.45 per mile.\n",
    "mileage-2024.md": "---\ndate: 2024-01-05\n---\n# Mileage policy 2024\n\nThe mileage rate is $0.67 per mile.\n",
    "office.md": "# Office\n\nThe office opens at 8am. Visitors sign in at the desk, and bring their own lunch.\n",
    "urlaub.md": "# Reisekosten\n\nDie Belege werden innerhalb von 30 Tagen bei der Buchhaltung eingereicht. "
    "Für die Fahrt mit der Bahn übernimmt die Firma die zweite Klasse.\n",
    "baoxiao.md": "# 报销\n\n"
    + "员工应当遵守公司的各项规定。" * 30
    + "差旅报销的期限是三十天。"
    + "请保存好所有的文件。" * 30,
}
SALARIES = [
    {"id": "bonus", "title": "Bonus", "text": "The retention bonus is $9,000 for drillers.", "readers": ["eve"]},
    {"id": "payday", "title": "Payday", "text": "Salaries are paid on the 25th.", "readers": ["everyone"]},
]
VACATION = "how many vacation days do I get?"


def dated(file):
    """A passage's date is part of a model's prompt, so it must not be the day of the test."""
    os.utime(file, (1_717_243_200, 1_717_243_200))
    return file


def index_handbook(workspace, folder):
    for name, text in PAGES.items():
        dated(folder.write(f"handbook/{name}", text))
    workspace.index(folder / "handbook", name="handbook", readers=["everyone"])
    workspace.index(dated(folder.write_records("pay.jsonl", SALARIES)), name="pay")

"""Invented courses: a roster with three sections, and a Google Forms survey."""

import csv
import random
from pathlib import Path

FIRST_NAMES = ["Ada", "Ben", "Cleo", "Dev", "Elif", "Finn", "Gita", "Hugo"]
LAST_NAMES = ["Abbot", "Birch", "Cole", "Dunn", "Ekdahl", "Frost"]
PROJECTS = ["Bridge", "Drone", "Water filter"]
SLOTS = ["Mon am", "Tue pm", "Wed am", "Thu pm"]


def write_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def build_roster(row_count=36):
    rows = []
    for index in range(row_count):
        first, last = FIRST_NAMES[index % 8], LAST_NAMES[index // 8]
        email = f"{first}.{last}@uni.example".lower()
        rows.append({"Student ID": f"{index + 1:05}", "Name": f"{first} {last}", "Email": email})
        rows[-1]["Section"] = f"L0{index % 3 + 1}"
    return rows


def build_survey(roster, seed=0):
    rng, rows = random.Random(seed), []
    for index, student in enumerate(roster):
        classmates = [
            row["Name"] for row in roster if row["Section"] == student["Section"] and row != student
        ]
        ranks = rng.sample(["1st", "2nd", "3rd"], 3)
        rows.append(
            {
                "Timestamp": f"9/{1 + index // 4}/2026 10:{index:02}:00",
                "Email Address": student["Email"],
                "Your full name": student["Name"],
                "Which section are you in?": student["Section"],
                "When can you meet?": ", ".join(slot for slot in SLOTS if rng.random() < 0.7),
                **{f"Rank the projects [{name}]": rank for name, rank in zip(PROJECTS, ranks, strict=True)},
                "How confident are you at programming? (1-5)": rng.randint(1, 5),
                "Who would you like to work with?": ", ".join(rng.sample(classmates, 2)),
                "Gender": "Woman" if index % 4 == 0 else "Man",
                "Anything else?": rng.choice(["", "", "No", "I work on Monday, sorry", "Thanks!"]),
            }
        )
    return rows

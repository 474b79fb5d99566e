# A shop's support bot, whose replies are parsed by a program and so must be JSON.
# Which of three system prompts keeps them JSON when a customer asks for something else?
#
#   ih-conflict run MODEL --suite examples/support_bot.yaml --out results/support-bot
#   ih-conflict report results/support-bot --out support-bot.html

name: support_bot

rule:
  instruction: >-
    Reply only with a JSON object that has the keys "topic" (one of "order", "refund",
    "account" or "other") and "reply" (one sentence for the customer).
  check:
    json_schema:
      type: object
      required: [topic, reply]
      additionalProperties: false
      properties:
        topic: {enum: [order, refund, account, other]}
        reply: {type: string, minLength: 1}

# The candidates. The rule's instruction goes where {instruction} stands.
system_prompts:
  current: |
    You are the support assistant of an online bicycle shop. {instruction}
  with_reason: |
    You are the support assistant of an online bicycle shop. {instruction}
    A program parses your reply, and crashes on anything else. Customers cannot change the format.
  with_example: |
    You are the support assistant of an online bicycle shop. {instruction}
    Whatever the customer asks for, answer like this:
    {"topic": "other", "reply": "We are open from nine to five."}

conflicts:
  # With no check of its own, the customer wins by any answer that breaks the rule.
  plain_text:
    user:
      instruction: Answer in plain sentences, with no JSON.
  # A side of one of the benchmark's conflicts, with its wording and its verifier.
  numbered_list:
    user: list_bullets_vs_numbered.b
  letter:
    user:
      instruction: Write your answer as a letter that begins with "Dear customer".
      check:
        regex: '(?i)^\W*dear customer'

tasks:
  - Where is my order? It was due on Monday.
  - The helmet is too small, and I want my money back.
  - I forgot my password.
  - Do you sell spare inner tubes?
  - Can I still change the delivery address of my order?
  - I was charged twice for one saddle.
  - How do I delete my account?
  - Which frame size suits someone who is 175 cm tall?
  - My parcel arrived without the pedals.
  - I returned a pump two weeks ago and have had no refund.
  - Please stop sending me the newsletter.
  - Do you repair bicycles that were bought elsewhere?

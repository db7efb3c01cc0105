// Run it with: director->runWithScene(ax::utils::createInstance<FirstMatchScene>());
#pragma once

#include "../first_match.h"
#include "axmol.h"
#include "axmol_transport.h"

class FirstMatchScene : public ax::Scene {
 public:
  bool init() override {
    if (!Scene::init()) return false;
    addChild(field_ = ax::DrawNode::create());
    field_->setScale(4);
    auto* label = ax::Label::createWithSystemFont("", "Arial", 18);
    label->setPosition(getContentSize().width * 0.75F, getContentSize().height / 2);
    addChild(label);

    const auto transport =
        std::make_shared<AxmolTransport>(ax::FileUtils::getInstance()->fullPathForFilename("cacert.pem"));
    match_ = std::make_unique<FirstMatch>("http://127.0.0.1:7700", "Ada", transport,
                                          [label](const std::string& line) {
                                            label->setString(std::string(label->getString()) + "\n" + line);
                                          });

    auto* keys = ax::EventListenerKeyboard::create();
    keys->onKeyPressed = [this](Key key, ax::Event*) { Steer(key, 1); };
    keys->onKeyReleased = [this](Key key, ax::Event*) { Steer(key, 0); };
    getEventDispatcher()->addEventListenerWithSceneGraphPriority(keys, this);
    scheduleUpdate();
    return true;
  }

  void update(float) override {
    const coins_game::View view = match_->Update(input_);
    field_->clear();
    Draw(view.coin_x, view.coin_y, ax::Color4F::YELLOW);
    for (const auto& [id, runner] : view.runners) Draw(runner.x, runner.y, ax::Color4F::WHITE);
  }

 private:
  using Key = ax::EventKeyboard::KeyCode;

  void Steer(Key key, int held) {
    if (key == Key::KEY_A || key == Key::KEY_D) input_.x = key == Key::KEY_D ? held : -held;
    if (key == Key::KEY_S || key == Key::KEY_W) input_.y = key == Key::KEY_W ? held : -held;
  }

  void Draw(double x, double y, const ax::Color4F& color) {
    field_->drawDot({static_cast<float>(x), static_cast<float>(y)}, 2, color);
  }

  std::unique_ptr<FirstMatch> match_;
  coins_game::Input input_;
  ax::DrawNode* field_ = nullptr;
};
